#pragma once

#include <span>

#include "memtrace/client_heaps.hpp"

namespace memreel::memtrace {

struct ImportResult {
    uint64_t events = 0;
    uint64_t trace_bytes = 0;
    bool complete = true;
    std::vector<std::string> caveats;  // the trace has them too
};

// Turns MemTrace's events into a trace, whether they come from a stream or from a file.
class Replay {
public:
    // An Event refers to MemTrace's tables by index. These are the same entries as ids in the trace's
    // catalog.
    struct Resolved {
        StackId stack{};
        StringId scope_text{};
        StringId name{};
    };

    Replay(std::unique_ptr<store::Sink> sink, const Process& process);

    ingest::Ingest& ingest() { return ingest_; }
    FrameId frame(uint64_t address);
    StackId stack(std::span<const uint64_t> innermost_first);

    // Applies any event, except those that begin or end a stream or list modules.
    void apply(const Event& event, Resolved resolved);
    // Replaces the list of loaded modules. Stacks that were made earlier keep their frames.
    void set_modules(std::span<const LoadedModule> modules, StackId stack);
    void mark(std::string name, StackId stack = {});
    void caveat(std::string text);
    ImportResult finish(EndKind kind, Ticks time);

    uint64_t memory_bytes() { return ingest_.memory_bytes() + heaps_.memory_bytes(); }

private:
    ScopeId scope(uint64_t kind, StringId text);
    void apply_rare(const Event& event, Resolved resolved);

    ingest::Ingest ingest_;
    ClientHeaps heaps_{ingest_};
    ModuleKind module_kind_;
    // Each module's id, base and size.
    using Placement = std::tuple<ModuleId, uint64_t, uint64_t>;
    std::vector<Placement> loaded_;  // sorted
    RangeMap<std::pair<ModuleId, uint64_t>> module_bases_;
    absl::flat_hash_map<std::pair<uint64_t, StringId>, ScopeId> scopes_;
    std::vector<std::string> caveats_;
};

}  // namespace memreel::memtrace
