#pragma once

// Compares two process trees. Pids differ from run to run, so processes are matched by their commands.

#include <span>
#include <string>
#include <vector>

#include "query/diff/diff.hpp"
#include "query/seek/progress.hpp"

namespace memreel::query {

struct ProcessLabel {
    std::string trace;
    std::vector<std::string> command;
    bool is_fork = false;  // a forked child has its parent's command, and is not its like

    static ProcessLabel of(const store::Trace& trace) {
        return {trace.path(), trace.process().command, trace.process().start == StartKind::kFork};
    }
};

// The positions of the processes that run one command. Either list may be empty.
struct CommandMatch {
    std::vector<size_t> before, after;
};

// Equal commands match. Of those that are left, so do commands that differ only in the program's folder, and
// then those of one program, in order, if both trees have equally many: arguments often name temporary
// files. The first process of each list is the root of its tree, and the roots match if nothing else does.
std::vector<CommandMatch> match_by_command(std::span<const ProcessLabel> before,
                                           std::span<const ProcessLabel> after);

struct ProcessTotals {
    ProcessLabel label;
    FunctionTotals totals;
};

// The sum of the processes that run one command.
struct ProcessChange {
    ProcessLabel label;  // of the one that has the most
    size_t count = 0;
    uint64_t before = 0;
    uint64_t after = 0;
    std::vector<FunctionChange> functions;

    bool grew() const { return after > before; }
    uint64_t distance() const { return grew() ? after - before : before - after; }
};

// Only those in which some function changed, ordered as diff_functions() does.
std::vector<ProcessChange> diff_processes(std::span<const ProcessTotals> before,
                                          std::span<const ProcessTotals> after);

struct TreeDiff : Diff {
    std::vector<ProcessChange> processes;
    size_t traces_before = 0;
    size_t traces_after = 0;
    std::vector<std::string> gaps;  // sentences on traces that are missing or incomplete
};

// As diff_traces(), for each trace and all that it started. Every process is taken at its own instant, so
// that a large one hides no change in a small one. One that lacks the instant, such as a mark, is left out.
TreeDiff diff_process_trees(const store::Trace& before, const store::Trace& after,
                            const DiffQuestion& question, const Progress& progress = {});

}  // namespace memreel::query
