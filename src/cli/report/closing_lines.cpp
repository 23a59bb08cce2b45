// What the report ends with.

#include "cli/report/page.hpp"
#include "cli/text/format.hpp"
#include "cli/text/suppression_lines.hpp"
#include "query/summary/findings.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kLinesPerGap = 3;
constexpr size_t kMinGaps = 4;

}  // namespace

Lines suppression_lines(const Page& page) {
    if (page.report.suppressions.empty()) return {};
    Lines lines = page.title("Suppressions", ": left out of what is live at the end");
    for (const query::Suppression& rule : page.report.suppressions)
        lines.push_back(fit(fmt::format("  {}: {}", describe_use(rule), describe_rule(rule)), page.width));
    return lines;
}

Lines gap_lines(const Page& page) {
    const Lines& sentences = page.report.gaps.sentences;
    if (sentences.empty()) return page.title("Not seen or resolved", ": nothing");
    Lines lines = page.title("Not seen or resolved");
    const size_t shown = std::min(sentences.size(), std::max(page.listed, kMinGaps));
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
    Lines commands;
    for (const query::Finding& finding : query::findings_of(page.trace, page.report)) {
        using enum query::Finding::Kind;
        if (finding.kind == kLargerProcess) {
            // What this process lacks is of no interest if it only launched the one that matters.
            const std::string report = "report " + shell_word(finding.trace);
            if (std::ranges::count(commands, report) == 0) commands.push_back(report);
            commands.push_back("processes " + file);
            break;
        }
        switch (finding.kind) {
            case kOutOfMemory:
            case kAnomaly:
                commands.push_back(finding.address != 0 && page.trace.process().sample_gap == 0
                                       ? fmt::format("who {} {:#x}", file, finding.address)
                                       : fmt::format("events {} --at @{} --backward", file,
                                                     finding.at.value_or(query::Moment{}).events));
                break;
            case kFailedProcess: commands.push_back("report " + shell_word(finding.trace)); break;
            case kPeak:
                commands.push_back(
                    fmt::format("tree {}{} --at {} --by callers{}", file, flags,
                                page.report.is_limited ? fmt::format("@{}", page.report.peak.events) : "peak",
                                page.filter_options));
                break;
            case kResident: commands.push_back(fmt::format("rss {} --at rss-peak", file)); break;
            case kLost: commands.push_back("leaks " + file); break;
            case kHeld: commands.push_back("holders " + file); break;
            case kAllocations:
                commands.push_back(fmt::format("lifetimes {}{}{}", file, flags, page.filter_options));
                break;
            default: commands.push_back(fmt::format("symbolize {} --symbols FOLDER", file));
        }
    }
    if (commands.empty()) commands.push_back("info " + file);
    Lines lines{""};
    for (const std::string& command : commands) {
        lines.push_back((lines.size() == 1 ? styled(Style::kBold, "Next:") : "     ") + " memreel " +
                        command);
    }
    return lines;
}

}  // namespace memreel::cli
