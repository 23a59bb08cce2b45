// What the report says of allocations that failed.

#include "cli/report/page.hpp"
#include "cli/report/site_line.hpp"
#include "cli/text/format.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kFailureIndent = 6;

Lines failure_site(const Page& page, const query::FailureGroup& group) {
    if (group.callers.empty()) return {};
    std::vector<store::NameId> outer;
    for (const store::Location& caller : std::span(group.callers).subspan(1))
        outer.push_back(caller.function);
    return {std::string(kFailureIndent, ' ') +
            site_line(page.trace.frames(), group.callers.front(), outer, page.width - kFailureIndent)};
}

Lines failed_process_lines(const Page& page) {
    const std::optional<query::FailedProcess>& process = page.report.failed_process;
    if (!process) return {};
    return {styled(Style::kRed, fit(printable(query::describe_failure(*process)), page.width))};
}

}  // namespace

Lines fatal_failure_lines(const Page& page) {
    if (!page.report.failures.is_fatal) return failed_process_lines(page);
    const query::FailureGroup& group = page.report.failures.groups.front();
    const bool has_stopped = page.trace.ending()->kind == EndKind::kStopped;
    Lines lines = wrap(fmt::format("Out of memory: a request to {} for {} failed at {}, and the {} ended",
                                   page.heap_name(group.last.heap), query::describe_request(group.last.size),
                                   page.when(group.last.time), has_stopped ? "recording" : "program"),
                       page.width);
    for (std::string& line : lines) line = styled(Style::kRed, line);
    return lines + failure_site(page, group) + failed_process_lines(page);
}

Lines failure_lines(const Page& page) {
    const query::Failures& failures = page.report.failures;
    uint64_t left = 0;
    for (const query::FailureGroup& group : failures.groups) left += group.count;
    if (left == (failures.is_fatal ? 1 : 0)) return {};
    Lines lines = page.title("Failed allocations", fmt::format(": {}", format_count(left)));
    for (const query::FailureGroup& group :
         std::span(failures.groups).first(std::min(failures.groups.size(), page.listed))) {
        const bool is_one = group.count == 1;
        lines.push_back(
            fit(fmt::format("  {}× {}{} from {}, {}at {}", format_count(group.count), is_one ? "" : "up to ",
                            query::describe_request(group.largest), page.heap_name(group.last.heap),
                            is_one ? "" : "last ", page.when(group.last.time)),
                page.width));
        lines = lines + failure_site(page, group);
        left -= group.count;
    }
    if (left > 0) lines.push_back(fmt::format("  {} more; --top lists further ones", format_count(left)));
    return lines;
}

}  // namespace memreel::cli
