#include "query/processes/process_diff.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "query/processes/processes.hpp"
#include "query/summary/coverage.hpp"

namespace memreel::query {
namespace {

using CommandKey = std::pair<std::vector<std::string>, bool>;
enum class Likeness : uint8_t { kEqual, kButForFolder, kSameProgram };

CommandKey key_of_command(const ProcessLabel& process, Likeness likeness) {
    std::vector<std::string> words = process.command;
    if (likeness != Likeness::kEqual && !words.empty()) words.front().erase(0, words.front().rfind('/') + 1);
    if (likeness == Likeness::kSameProgram) words.resize(1);
    return {std::move(words), process.is_fork};
}

// One side of a comparison of trees.
struct TreeTotals {
    std::vector<ProcessTotals> processes;
    FunctionTotals sum;
    size_t traces = 0;
    bool has_heap = false;
};

TreeTotals measure_tree(const store::Trace& first, const DiffQuestion& question,
                        std::vector<std::string>& gaps, const Progress& progress) {
    ProcessFamily family = descendants_of(first, progress);
    std::ranges::stable_partition(family.images,
                                  [&](const ProcessImage& image) { return image.path == first.path(); });
    if (family.missing != 0) gaps.push_back(fmt::format("{}: {}", first.path(), describe_missing(family)));
    gaps.insert(gaps.end(), family.problems.begin(), family.problems.end());

    TreeTotals tree{.traces = family.images.size()};
    std::optional<std::string> no_instant;
    for (size_t index = 0; index < family.images.size(); ++index) {
        report_progress(progress, index, family.images.size());
        std::optional<store::Trace> other;
        const store::Trace& trace = index == 0 ? first : other.emplace(family.images[index].path);
        if (const std::string why = why_incomplete(trace); index != 0 && !why.empty())
            gaps.push_back(fmt::format("{} is incomplete: {}", trace.path(), why));
        const std::optional<HeapSelection> heaps = find_heaps(trace, question.heap);
        if (!heaps) continue;
        tree.has_heap = true;
        try {
            resolve_time(trace, question.at, *heaps);
        } catch (const Error& error) {
            if (!no_instant) no_instant = fmt::format("in {}: {}", trace.path(), error.what());
            continue;
        }
        FunctionTotals& totals = tree.processes.emplace_back(ProcessTotals{ProcessLabel::of(trace)}).totals;
        totals.add(trace, totals_to_compare(trace, *heaps, question).second, question.figure,
                   question.frames);
        tree.sum += totals;
    }
    if (tree.processes.empty() && no_instant) throw Error("{}", *no_instant);
    return tree;
}

}  // namespace

std::vector<CommandMatch> match_by_command(std::span<const ProcessLabel> before,
                                           std::span<const ProcessLabel> after) {
    std::vector<CommandMatch> matches;
    std::map<CommandKey, size_t> positions;
    const auto match_of = [&](const ProcessLabel& process) -> CommandMatch& {
        const auto [position, added] =
            positions.try_emplace(key_of_command(process, Likeness::kEqual), matches.size());
        return added ? matches.emplace_back() : matches[position->second];
    };
    for (size_t index = 0; index < after.size(); ++index) match_of(after[index]).after.push_back(index);
    for (size_t index = 0; index < before.size(); ++index) match_of(before[index]).before.push_back(index);

    const auto join = [](CommandMatch& old, CommandMatch& young) {
        young.before = std::exchange(old.before, {});
    };
    for (const Likeness likeness : {Likeness::kButForFolder, Likeness::kSameProgram}) {
        std::map<CommandKey, std::pair<std::vector<CommandMatch*>, std::vector<CommandMatch*>>> alike;
        for (CommandMatch& match : matches) {
            if (match.before.empty() == match.after.empty()) continue;
            if (match.after.empty())
                alike[key_of_command(before[match.before.front()], likeness)].first.push_back(&match);
            if (match.before.empty())
                alike[key_of_command(after[match.after.front()], likeness)].second.push_back(&match);
        }
        for (const auto& [key, sides] : alike) {
            if (sides.first.size() != sides.second.size()) continue;
            for (size_t index = 0; index < sides.first.size(); ++index)
                join(*sides.first[index], *sides.second[index]);
        }
    }
    if (!before.empty() && !after.empty()) {
        CommandMatch& old_root = match_of(before.front());
        if (old_root.after.empty() && matches.front().before.empty()) join(old_root, matches.front());
    }
    std::erase_if(matches,
                  [](const CommandMatch& match) { return match.before.empty() && match.after.empty(); });
    return matches;
}

std::vector<ProcessChange> diff_processes(std::span<const ProcessTotals> before,
                                          std::span<const ProcessTotals> after) {
    const auto labels_of = [](std::span<const ProcessTotals> processes) {
        std::vector<ProcessLabel> labels;
        for (const ProcessTotals& process : processes) labels.push_back(process.label);
        return labels;
    };
    const auto sum_of = [](std::span<const ProcessTotals> processes, const std::vector<size_t>& positions) {
        FunctionTotals sum;
        for (const size_t position : positions) sum += processes[position].totals;
        return sum;
    };
    std::vector<ProcessChange> changes;
    for (const CommandMatch& match : match_by_command(labels_of(before), labels_of(after))) {
        const FunctionTotals old_sum = sum_of(before, match.before);
        const FunctionTotals new_sum = sum_of(after, match.after);
        std::vector<FunctionChange> functions = diff_functions(old_sum, new_sum);
        if (functions.empty()) continue;
        const std::span<const ProcessTotals> side = match.after.empty() ? before : after;
        const std::vector<size_t>& members = match.after.empty() ? match.before : match.after;
        const size_t largest =
            std::ranges::max(members, {}, [&](size_t member) { return side[member].totals.total; });
        changes.push_back(
            {side[largest].label, members.size(), old_sum.total, new_sum.total, std::move(functions)});
    }
    std::ranges::stable_sort(changes, std::greater(), kGrowthOf);
    return changes;
}

TreeDiff diff_process_trees(const store::Trace& before, const store::Trace& after,
                            const DiffQuestion& question, const Progress& progress) {
    TreeDiff diff;
    const TreeTotals old_tree = measure_tree(before, question, diff.gaps, progress);
    const TreeTotals new_tree = measure_tree(after, question, diff.gaps, progress);
    // A heap that no trace has is a mistake, and HeapSelection throws the Error that explains it.
    if (!old_tree.has_heap && !new_tree.has_heap) std::ignore = HeapSelection(after, question.heap);
    diff.before.total = old_tree.sum.total;
    diff.after.total = new_tree.sum.total;
    diff.changes = diff_functions(old_tree.sum, new_tree.sum);
    diff.processes = diff_processes(old_tree.processes, new_tree.processes);
    diff.traces_before = old_tree.traces;
    diff.traces_after = new_tree.traces;
    return diff;
}

}  // namespace memreel::query
