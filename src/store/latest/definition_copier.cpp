#include "store/latest/definition_copier.hpp"

#include <ranges>

namespace memreel::store {
namespace {

constexpr uint64_t kDefinitionBytes = 6;
// The first heaps are copied whether or not the file uses them, so that queries can name them. A program that
// has more makes a heap for each request.
constexpr size_t kHeapsAlwaysCopied = 64;

template <class Id>
Id& place_of(std::vector<Id>& copies, Id id) {
    if (index_of(id) >= copies.size()) copies.resize(index_of(id) + 1);
    return copies[index_of(id)];
}

// Copies an entry of a tree, after those further out that have no copy yet. A stack may be thousands deep, so
// this does not recurse.
template <class Id, class OuterOf, class Define>
Id copy_path(std::vector<Id>& copies, Id id, OuterOf outer_of, Define define) {
    std::vector<Id> missing;
    for (; id != Id{} && place_of(copies, id) == Id{}; id = outer_of(id)) missing.push_back(id);
    Id copy = place_of(copies, id);
    for (const Id inner : missing | std::views::reverse) copy = copies[index_of(inner)] = define(copy, inner);
    return copy;
}

template <class Entry>
void append_new(std::vector<Entry>& copies, const std::vector<Entry>& entries) {
    copies.insert(copies.end(), entries.begin() + static_cast<ptrdiff_t>(copies.size()), entries.end());
}

}  // namespace

DefinitionCopier::DefinitionCopier(const RunDefinitions& run, TraceWriter& file)
    : run_(run), catalog_(run.builder.catalog()), file_(file) {
    unwritten_symbols_.problems.assign(run.symbol_problems.begin(), run.symbol_problems.end());
    catch_up();
}

void DefinitionCopier::catch_up() {
    CatalogBuilder& definitions = file_.definitions();
    for (const Module& module : std::span(run_.builder.modules()).subspan(definitions.modules().size()))
        definitions.module(module);
    append_new(file_.managed_code().assemblies, run_.managed_code.assemblies);
    append_new(file_.managed_code().types, run_.managed_code.types);
    append_new(file_.managed_code().methods, run_.managed_code.methods);
    for (size_t heap = 1; heap < std::min(catalog_.heaps.size(), kHeapsAlwaysCopied); ++heap)
        (*this)(static_cast<HeapId>(heap));
}

HeapId DefinitionCopier::operator()(HeapId heap) {
    HeapId& copy = place_of(heaps_, heap);
    if (copy == HeapId::kNone && heap != HeapId::kNone) {
        copy = file_.definitions().heap(catalog_.name_of(heap), catalog_[heap].kind);
        bytes_ += kDefinitionBytes + catalog_.name_of(heap).size();
    }
    return copy;
}

SiteId DefinitionCopier::copy(SiteId site) {
    sites_.resize(catalog_.sites.size(), kNoSite);
    const Site& run = catalog_[site];
    // It takes room in the totals too.
    bytes_ += 2 * kDefinitionBytes;
    return sites_[index_of(site)] =
               file_.definitions().site({(*this)(run.heap), copy(run.stack), copy(run.scope),
                                         copy(run.thread_name), copy(run.class_name)});
}

StackId DefinitionCopier::copy(StackId stack) {
    return copy_path(
        stacks_, stack, [&](StackId id) { return catalog_[id].caller; },
        [&](StackId caller, StackId id) {
            bytes_ += kDefinitionBytes;
            return file_.definitions().stack(caller, copy(catalog_[id].frame));
        });
}

ScopeId DefinitionCopier::copy(ScopeId scope) {
    return copy_path(
        scopes_, scope, [&](ScopeId id) { return catalog_[id].outer; },
        [&](ScopeId outer, ScopeId id) {
            const std::string& text = catalog_[catalog_[id].text];
            bytes_ += kDefinitionBytes + text.size();
            return file_.definitions().scope(outer, catalog_[catalog_[id].kind], text);
        });
}

FrameId DefinitionCopier::copy(FrameId frame) {
    if (frame < FrameId::kFirstReal) return frame;
    FrameId& copy = place_of(frames_, frame);
    if (copy != FrameId{}) return copy;
    copy = file_.definitions().frame(catalog_[frame].module, catalog_[frame].offset);
    bytes_ += kDefinitionBytes;
    if (index_of(frame) < run_.symbols.size()) add_symbol(copy, run_.symbols[index_of(frame)]);
    return copy;
}

StringId DefinitionCopier::copy(StringId string) {
    const size_t before = file_.definitions().string_ids.in_use();
    const StringId copy = file_.definitions().passing_string(catalog_[string]);
    if (file_.definitions().string_ids.in_use() != before) bytes_ += catalog_[string].size();
    return copy;
}

void DefinitionCopier::add_symbol(FrameId in_file, const InlineChain& chain) {
    if (chain.empty()) return;
    unwritten_symbols_.frames.emplace_back(in_file, chain);
    for (const SourceLocation& location : chain) bytes_ += kDefinitionBytes + location.function.size();
}

void DefinitionCopier::add_symbols(const SymbolBatch& batch) {
    for (const auto& [frame, chain] : batch.frames) {
        if (const FrameId copy = place_of(frames_, frame); copy != FrameId{}) add_symbol(copy, chain);
    }
    unwritten_symbols_.problems.insert(unwritten_symbols_.problems.end(), batch.problems.begin(),
                                       batch.problems.end());
}

void DefinitionCopier::keep_only(const DefinitionSet& used) {
    DefinitionSet kept(file_.definitions().catalog());
    const auto sift = [&](auto& copies, const std::vector<bool>& is_used, auto none) {
        for (size_t index = 0; index < copies.size(); ++index) {
            if (!is_used[index]) copies[index] = none;
            if (copies[index] != none) kept.add(copies[index]);
        }
    };
    sift(sites_, used.sites, kNoSite);
    sift(stacks_, used.stacks, StackId::kEmpty);
    sift(scopes_, used.scopes, ScopeId::kNone);
    file_.retire_unused(kept);
}

}  // namespace memreel::store
