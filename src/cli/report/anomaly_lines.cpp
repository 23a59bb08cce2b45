// The report's anomalies, each with the block that it is about.

#include "cli/report/page.hpp"
#include "cli/report/site_line.hpp"
#include "cli/text/format.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kStepIndent = 6;
constexpr size_t kStepLabelWidth = 26;

// `freed at 1.250 s  release pool.c:20 ← main`
std::string step_line(const Page& page, const std::string& label, std::span<const store::Location> callers) {
    const std::string start =
        std::string(kStepIndent, ' ') + (label.empty() ? "" : pad(label + " ", kStepLabelWidth));
    if (callers.empty()) return std::string(kStepIndent, ' ') + label;
    std::vector<store::NameId> outer;
    for (const store::Location& caller : callers.subspan(1)) outer.push_back(caller.function);
    return start + site_line(page.trace.frames(), callers.front(), outer, page.width - width_of(start));
}

bool is_free(const Note& anomaly) {
    return static_cast<AnomalyKind>(anomaly.value) == AnomalyKind::kFreeUnknown;
}

std::string describe_block(const Note& anomaly, const query::BlockLifetime& life) {
    const std::string block =
        fmt::format("a {}block of {}", life.end ? "" : "live ", format_bytes(life.block.size));
    const char* const verb = life.end ? "was" : "is";
    if (const uint64_t offset = anomaly.address - life.block.address; offset != 0)
        return fmt::format("The address {} {} inside {}", verb, counted(offset, "byte"), block);
    return is_free(anomaly) && life.end ? "A double free of " + block
                                        : fmt::format("The address {} that of {}", verb, block);
}

Lines history_lines(const Page& page, const query::AnomalyGroup& group) {
    const Note& note = group.first;
    const auto remark = [&](const std::string& text) {
        return std::string(kStepIndent, ' ') + fit(text, page.width - kStepIndent);
    };
    const std::optional<query::BlockLifetime>& life = group.origin.block;
    Lines lines;
    if (!life) {
        if (!group.callers.empty()) lines.push_back(step_line(page, "", group.callers));
        if (!group.origin.searched_all)
            lines.push_back(remark("No recent block was there; `memreel who` looks further back"));
        return lines;
    }

    lines.push_back(remark(describe_block(note, *life)));
    lines.push_back(step_line(page, "allocated at " + page.when(life->allocated.time), group.allocated_by));
    if (const auto& end = life->end) {
        const std::string how = end->cause == "free" ? "first freed" : fmt::format("ended by {}", end->cause);
        lines.push_back(step_line(page, how + " at " + page.when(end->stamp.time), group.ended_by));
    }
    const char* const then = !is_free(note) ? "then" : life->end ? "freed again" : "freed";
    lines.push_back(step_line(page, fmt::format("{} at {}", then, page.when(note.time)), group.callers));
    return lines;
}

bool lacks_free_stack(const query::AnomalyGroup& group) {
    const std::optional<query::BlockLifetime>& life = group.origin.block;
    return is_free(group.first) || (life && life->end);
}

}  // namespace

Lines anomaly_lines(const Page& page) {
    const std::vector<query::AnomalyGroup>& groups = page.report.anomalies;
    if (groups.empty()) return {};
    uint64_t left = 0;
    for (const query::AnomalyGroup& group : groups) left += group.count;
    Lines lines = page.title(
        "Anomalies", fmt::format(": {} contradicted the state and changed nothing", counted(left, "event")));
    const auto shown = std::span(groups).first(std::min(groups.size(), page.listed));
    for (const query::AnomalyGroup& group : shown) {
        const Note& note = group.first;
        const std::string what = fmt::format(
            "  {}× {}{}, first {}at {}", format_count(group.count), printable(describe_anomaly(note)),
            note.heap == HeapId::kNone ? "" : " in " + page.heap_name(note.heap),
            note.address == 0 ? "" : format_address(note.address) + " ", page.when(note.time));
        lines = lines + Lines{styled(Style::kRed, fit(what, page.width))} + history_lines(page, group);
        left -= group.count;
    }
    if (left > 0) lines.push_back(fmt::format("  {} more; --top lists further ones", format_count(left)));
    const Process& process = page.trace.process();
    if (!process.free_stacks && process.start != StartKind::kImport &&
        std::ranges::any_of(shown, lacks_free_stack))
        lines.push_back(styled(Style::kYellow, "  To see who made each free, record with --free-stacks"));
    return lines;
}

}  // namespace memreel::cli
