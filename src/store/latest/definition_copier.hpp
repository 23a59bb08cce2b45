#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "store/trace_writer.hpp"

namespace memreel::store {

// The definitions of a whole run, as far as they are still in use.
struct RunDefinitions {
    const CatalogBuilder& builder;
    const ManagedCode& managed_code;
    std::vector<InlineChain> symbols;  // by FrameId; later frames have none yet
    std::map<ModuleId, std::string> symbol_problems;
};

// Gives one file the definitions that it refers to, as it first does, and translates the run's ids into that
// file's. So a file holds no stack or scope that only dropped events had. Modules and managed code keep their
// ids, and are copied whole.
class DefinitionCopier {
public:
    DefinitionCopier(const RunDefinitions& run, TraceWriter& file);

    // Call this before the ids of new rows are translated.
    void catch_up();

    SiteId operator()(SiteId site) {
        const bool is_known = index_of(site) < sites_.size() && sites_[index_of(site)] != kNoSite;
        return is_known ? sites_[index_of(site)] : copy(site);
    }
    StackId operator()(StackId stack) { return stack == StackId::kEmpty ? stack : copy(stack); }
    FrameId operator()(FrameId frame) { return copy(frame); }
    HeapId operator()(HeapId heap);

    // Symbols have arrived for these frames and modules of the run.
    void add_symbols(const SymbolBatch& batch);
    // Writes the symbols of the frames that have been copied.
    void write_symbols() { file_.write_symbols(std::exchange(unwritten_symbols_, {})); }

    // The run has retired all other definitions, so the file's writer need not remember them either.
    void keep_only(const DefinitionSet& used);

    // A generous estimate of what the copies since the last call add to the file.
    uint64_t take_bytes() { return std::exchange(bytes_, 0); }

private:
    static constexpr auto kNoSite = static_cast<SiteId>(UINT32_MAX);

    SiteId copy(SiteId site);
    StackId copy(StackId stack);
    ScopeId copy(ScopeId scope);
    FrameId copy(FrameId frame);
    StringId copy(StringId string);
    void add_symbol(FrameId in_file, const InlineChain& chain);

    const RunDefinitions& run_;
    const Catalog& catalog_;
    TraceWriter& file_;
    // The file's id for each of the run's. Unless it is a site, 0 stands for one that has not been copied.
    std::vector<SiteId> sites_;
    std::vector<StackId> stacks_;
    std::vector<ScopeId> scopes_;
    std::vector<FrameId> frames_;
    std::vector<HeapId> heaps_;
    SymbolBatch unwritten_symbols_;
    uint64_t bytes_ = 0;
};

}  // namespace memreel::store
