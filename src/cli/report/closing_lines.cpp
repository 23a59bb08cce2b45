// What the report ends with.

#include "cli/report/page.hpp"
#include "cli/report/site_line.hpp"
#include "cli/text/format.hpp"
#include "cli/text/suppression_lines.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kLinesPerGap = 3;
constexpr uint64_t kResidentWorthAsking = 16 << 20;
constexpr uint64_t kHeldWorthAsking = 256 << 10;

}  // namespace

Lines suppression_lines(const Page& page) {
    if (page.report.suppressions.empty()) return {};
    Lines lines = page.title("Suppressions", ": left out of what is live at the end");
    for (const query::Suppression& rule : page.report.suppressions)
        lines.push_back(fit(fmt::format("  {}: {}", describe_use(rule), describe_rule(rule)), page.width));
    return lines;
}

Lines anomaly_lines(const Page& page) {
    const std::vector<query::AnomalyGroup>& groups = page.report.anomalies;
    if (groups.empty()) return {};
    uint64_t left = 0;
    for (const query::AnomalyGroup& group : groups) left += group.count;
    Lines lines = page.title(
        "Anomalies", fmt::format(": {} contradicted the state and changed nothing", counted(left, "event")));
    for (const auto& [note, count, callers] : std::span(groups).first(std::min(groups.size(), page.listed))) {
        const std::string what =
            fmt::format("  {}× {}{}, first {}at {}", format_count(count), printable(describe_anomaly(note)),
                        note.heap == HeapId::kNone ? "" : " in " + page.heap_name(note.heap),
                        note.address == 0 ? "" : format_address(note.address) + " ", page.when(note.time));
        lines.push_back(styled(Style::kRed, fit(what, page.width)));
        left -= count;
        if (callers.empty()) continue;
        std::vector<store::NameId> outer;
        for (const store::Location& caller : std::span(callers).subspan(1)) outer.push_back(caller.function);
        lines.push_back("      " + site_line(page.trace.frames(), callers.front(), outer, page.width - 6));
    }
    if (left > 0) lines.push_back(fmt::format("  {} more; --top lists further ones", format_count(left)));
    return lines;
}

Lines gap_lines(const Page& page) {
    const Lines& sentences = page.report.gaps.sentences;
    if (sentences.empty()) return page.title("Not seen or resolved", ": nothing");
    Lines lines = page.title("Not seen or resolved");
    const size_t shown =
        std::min(sentences.size(), std::max(page.listed, query::ReportQuestion::kDefaultTop));
    for (const std::string& sentence : std::span(sentences).first(shown)) {
        lines = lines + page.indented(fit(printable(sentence), kLinesPerGap * (page.width - 10)), "  ");
    }
    if (sentences.size() > shown)
        lines.push_back(fmt::format("  {} more; --json lists all", sentences.size() - shown));
    return lines;
}

// Suggests commands. They are meant to be pasted and so are never cut; a path that is too long becomes FILE.
Lines next_command_lines(const Page& page) {
    std::string flags = page.report.heaps.is_total() ? "" : " --heap " + shell_word(page.report.heaps.name());
    std::string file =
        shell_word(page.trace.path().starts_with('-') ? "./" + page.trace.path() : page.trace.path());
    if (width_of(flags) > 40) flags = " --heap NAME";
    if (width_of(file + flags) > 72) file = "FILE";
    Lines commands{fmt::format("tree {}{} --at peak --by callers", file, flags)};
    const std::optional<query::ResidentMemory>& resident = page.report.resident;
    if (page.report.larger) {
        commands = {"report " + shell_word(page.report.larger->path), "processes " + file};
    } else if (resident &&
               resident->sample.program_bytes() > 2 * resident->sample.live_bytes + kResidentWorthAsking) {
        commands.push_back(fmt::format("rss {} --at rss-peak", file));
    }
    if (page.report.snapshot && !page.report.larger) {
        const bool may_leak = !page.report.lost || page.report.lost->lost_count != 0;
        if (may_leak) commands.push_back("leaks " + file);
        if (page.report.snapshot->bytes >= kHeldWorthAsking) commands.push_back("holders " + file);
    }
    if (page.report.gaps.lacks_symbols && !page.report.larger)
        commands.push_back(fmt::format("symbolize {} --symbols FOLDER", file));
    Lines lines{""};
    for (const std::string& command : commands) {
        lines.push_back((lines.size() == 1 ? styled(Style::kBold, "Next:") : "     ") + " memreel " +
                        command);
    }
    return lines;
}

}  // namespace memreel::cli
