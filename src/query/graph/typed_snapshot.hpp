#pragma once

#include <string>
#include <vector>

#include "query/graph/block_types.hpp"
#include "query/graph/snapshot_choice.hpp"

namespace memreel::query {

// What all questions about a snapshot's graph have in common.
struct SnapshotQuestion {
    std::optional<std::string> at;      // a time, or the name of a snapshot
    std::vector<std::string> wrappers;  // the program's own allocator wrappers
    symbols::SymbolSearch search;       // for the debug information
};

// A snapshot in memory, with what names its parts.
struct TypedSnapshot {
    TypedSnapshot(const store::Trace& its_trace, const SnapshotQuestion& question, DefaultSnapshot fallback)
        : trace(its_trace),
          chosen(choose_snapshot(trace, question.at, fallback)),
          graph(store::read_snapshot(trace, chosen.snapshot)),
          names(trace, question.wrappers),
          types(trace, graph, question.search, names) {}

    // Adds a caveat, once, for a problem that BlockTypes reports.
    void note_missing_types(const std::string& problem);
    // `g_server`, `stack of thread 4711 (worker)`. Without `with_thread_id`, it is the same in another run.
    std::string name_of_root(size_t root, bool with_thread_id = true) const;
    // `parse (server.cpp:20)`
    std::string name_of_site(SiteId site);

    const store::Trace& trace;
    ChosenSnapshot chosen;
    Snapshot graph;
    SiteNames names;
    BlockTypes types;
};

}  // namespace memreel::query
