#include "export/massif.hpp"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <map>

#include "base/text.hpp"
#include "query/summary/selected_levels.hpp"
#include "query/tree/tree.hpp"

namespace memreel::exports {
namespace {

// As massif's own defaults and limits.
constexpr uint64_t kIntervals = 100;
constexpr uint64_t kDetailedEvery = 10;
constexpr size_t kMaxNesting = 200;
constexpr double kThreshold = 0.01;

// The format's finest unit of time is the millisecond, so a shorter run is laid out by bytes.
constexpr double kMinTimedRun = 0.1;

enum class Detail { kEmpty, kDetailed, kPeak };

// ms_print takes `#` for the start of a comment.
std::string plain(std::string_view text) {
    return absl::StrReplaceAll(printable(text), {{"#", "\xe2\x99\xaf"}});
}

std::string label_of(const query::TreeNode& node) {
    if (node.depth == 0) return "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.";
    const std::string_view file = node.file.substr(node.file.find_last_of("/\\") + 1);
    return fmt::format("0x0: {}{}", plain(node.name),
                       file.empty() ? "" : fmt::format(" ({}:{})", plain(file), node.line));
}

void write_tree(const store::Trace& trace, std::span<const SiteTotal> totals, OutputFile& out) {
    std::vector<query::BlockGroup> groups;
    for (size_t site = 0; site < totals.size(); ++site) {
        if (totals[site].live_blocks != 0)
            groups.push_back(
                {static_cast<SiteId>(site), 0, totals[site].live_bytes, totals[site].live_blocks});
    }
    // For each open node, the line that follows its children.
    std::vector<std::string> last_lines;
    const auto close_down_to = [&](size_t depth) {
        for (; last_lines.size() > depth; last_lines.pop_back()) out.write(last_lines.back());
    };
    const query::TreeShape shape{
        .axes = {{query::AxisKind::kCallers}}, .depth = kMaxNesting, .least_share = kThreshold};
    query::walk_tree(trace, groups, shape, [&](const query::TreeNode& node) {
        close_down_to(node.depth);
        const size_t folded = node.depth == kMaxNesting ? 0 : node.pruned.children;
        out.write(fmt::format("{:{}}n{}: {} {}\n", "", node.depth, node.children + (folded != 0 ? 1 : 0),
                              node.bytes, label_of(node)));
        last_lines.push_back(folded == 0
                                 ? ""
                                 : fmt::format("{:{}}n0: {} in {} {} below massif's threshold ({:.2f}%)\n",
                                               "", node.depth + 1, node.pruned.bytes, folded,
                                               folded == 1 ? "place," : "places, all", kThreshold * 100));
    });
    close_down_to(0);
}

}  // namespace

void write_massif(const ExportRequest& request, OutputFile& out) {
    const store::Trace& trace = request.trace;
    const bool timed = trace.seconds(trace.duration()) >= kMinTimedRun;
    std::map<Step, std::pair<query::Moment, Detail>> snapshots;
    const auto add = [&](const query::Moment& moment, Detail detail) {
        Detail& known = snapshots.try_emplace(moment.step, moment, detail).first->second.second;
        known = std::max(known, detail);
    };
    const query::Moment start = query::start_of(trace);
    add(start, Detail::kEmpty);
    for (uint64_t part = 1; part < kIntervals; ++part) {
        add(timed
                ? query::at_time(trace, start.time + part_of(trace.duration() - start.time, part, kIntervals))
                : query::after_events(
                      trace, start.events + part_of(trace.events() - start.events, part, kIntervals)),
            part % kDetailedEvery == 0 ? Detail::kDetailed : Detail::kEmpty);
    }
    add(query::end_of(trace), Detail::kDetailed);
    add(request.at, Detail::kDetailed);
    add(query::peak_of(trace, request.selection), Detail::kPeak);

    out.write(fmt::format("desc: recorded by memreel{}\ncmd: {}\ntime_unit: {}\n",
                          request.heaps.is_total() ? "" : ", heap " + plain(request.heaps.name()),
                          plain(absl::StrJoin(trace.process().command, " ")), timed ? "ms" : "B"));
    query::SelectedTotals selected(trace, request.selection);
    size_t number = 0;
    for (const auto& [step, snapshot] : snapshots) {
        const auto& [moment, detail] = snapshot;
        const std::vector<SiteTotal> totals = selected.at(step);
        SiteTotal sum;
        for (const SiteTotal& total : totals) sum += total;
        const uint64_t freed = sum.allocated_bytes - sum.live_bytes;
        out.write(fmt::format(
            "#-----------\nsnapshot={}\n#-----------\ntime={}\nmem_heap_B={}\nmem_heap_extra_B=0\n"
            "mem_stacks_B=0\nheap_tree={}\n",
            number,
            timed ? fmt::format("{:.0f}", trace.seconds(moment.time) * 1000)
                  : std::to_string(sum.allocated_bytes + freed),
            sum.live_bytes, std::array{"empty", "detailed", "peak"}[index_of(detail)]));
        if (detail != Detail::kEmpty) write_tree(trace, totals, out);
        query::report_progress(request.progress, ++number, snapshots.size());
    }
}

}  // namespace memreel::exports
