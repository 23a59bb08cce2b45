// A verdict for a terminal, and for a pull-request comment.

#include "cli/check/verdict.hpp"
#include "cli/text/suppression_lines.hpp"
#include "cli/text/wording.hpp"
#include "names/short_name.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kMaxNameLength = 200;
constexpr size_t kMaxRemarks = 10;
constexpr size_t kMaxBudgetsListed = 12;
constexpr size_t kSitesOfLesserProcess = 3;

// Marks a text of the user's, which is already printable, as not being part of memreel's sentence.
using Quote = std::string (*)(std::string_view);

std::string as_it_is(std::string_view text) { return std::string(text); }

// Nothing in a code span is markup, a mention or a link, as long as it stands outside a table.
std::string code_span(std::string_view text) {
    size_t longest = 0;
    size_t run = 0;
    for (const char c : text) longest = std::max(longest, run = c == '`' ? run + 1 : 0);
    return fmt::format("{0}{1}{2}{1}{0}", std::string(longest + 1, '`'),
                       longest > 0 || text.empty() ? " " : "", text);
}

std::string format_figure(const query::Budget& budget, uint64_t amount) {
    return budget.is_bytes ? format_bytes(amount) : format_count(amount);
}

std::string headline(const query::Verdict& verdict) {
    if (verdict.passed()) return "passed";
    if (verdict.exceeded() == 0) return "cannot pass, as the recording is incomplete";
    return fmt::format("failed, {} of {} exceeded", verdict.exceeded(),
                       counted(verdict.budgets.size(), "budget"));
}

std::string describe_subject(const query::Usage& usage, Quote quote) {
    return quote(printable(usage.path)) +
           (usage.traces == 1
                ? ""
                : fmt::format(" and {} of its process tree", counted(usage.traces - 1, "more trace")));
}

std::string describe_limit(const query::Budget& budget, double tolerance) {
    std::string limit = format_figure(budget, budget.limit);
    if (!budget.baseline) return limit;
    return fmt::format("{} (the baseline{})", limit,
                       tolerance == 0 ? "" : fmt::format(" + {:g}%", tolerance * 100));
}

std::string describe_excess(const query::Budget& budget) {
    return budget.exceeded() ? "over by " + format_figure(budget, budget.value - budget.limit) : "ok";
}

// A line below a budget that is exceeded: a figure, and the process or the site that it is of.
struct BlameRow {
    std::string figure;
    std::string what;
    bool is_nested = false;  // a site of the process above
};

std::string format_blame(const query::Budget& budget, uint64_t amount) {
    return (budget.baseline ? "+" : "") + format_figure(budget, amount);
}

void add_site_rows(const query::Budget& budget, std::span<const query::FunctionChange> sites, size_t top,
                   Quote quote, std::vector<BlameRow>& rows) {
    const bool is_nested = !budget.processes.empty();
    for (const query::FunctionChange& site : sites.first(std::min(top, sites.size()))) {
        const std::string place = fit_end(describe_line(site.file, site.line), kMaxNameLength);
        rows.push_back({format_blame(budget, site.distance()),
                        quote(fit(printable(names::short_name(site.name)), kMaxNameLength)) +
                            (place.empty() ? "" : " at " + quote(place)),
                        is_nested});
    }
    uint64_t rest = 0;
    for (size_t index = top; index < sites.size(); ++index) rest += sites[index].distance();
    if (rest != 0)
        rows.push_back(
            {format_blame(budget, rest), "at " + counted(sites.size() - top, "other site"), is_nested});
}

std::string describe_process_and_trace(const query::ProcessLabel& process, Quote quote) {
    return fmt::format("{} ({})", quote(describe_process(process)), quote(printable(process.trace)));
}

std::vector<BlameRow> blame_rows(const query::Budget& budget, size_t top, Quote quote) {
    std::vector<BlameRow> rows;
    const std::span<const query::ProcessChange> all = budget.processes;
    if (all.empty()) add_site_rows(budget, budget.sites, top, quote, rows);
    const size_t shown = std::min(top, all.size());
    for (const query::ProcessChange& process : all.first(shown)) {
        rows.push_back({format_blame(budget, process.distance()),
                        fmt::format("in {}{}", process.count == 1 ? "" : format_count(process.count) + " × ",
                                    describe_process_and_trace(process.label, quote))});
        add_site_rows(budget, process.functions,
                      rows.size() == 1 ? top : std::min(top, kSitesOfLesserProcess), quote, rows);
    }
    if (all.size() > shown) rows.push_back({"", "and " + counted(all.size() - shown, "other command")});
    return rows;
}

// With a budget for each of many processes, those that are kept would bury the others.
std::vector<const query::Budget*> listed_budgets(const query::Verdict& verdict) {
    std::vector<const query::Budget*> budgets;
    for (const query::Budget& budget : verdict.budgets) {
        if (budget.exceeded() || verdict.budgets.size() <= kMaxBudgetsListed) budgets.push_back(&budget);
    }
    return budgets;
}

// Whether the budget is the first of those that are about one process.
bool begins_process(std::span<const query::Budget* const> budgets, size_t index) {
    const auto trace_of = [&](size_t at) {
        const std::optional<query::ProcessLabel>& process = budgets[at]->process;
        return process ? process->trace : "";
    };
    return index == 0 || trace_of(index) != trace_of(index - 1);
}

std::vector<std::string> closing_lines(const query::Verdict& verdict, Quote quote) {
    const query::Usage& usage = verdict.usage;
    std::vector<std::string> lines;
    if (const size_t kept = verdict.budgets.size() - listed_budgets(verdict).size(); kept != 0)
        lines.push_back(fmt::format("{} kept; --json lists all", counted(kept, "budget is", "budgets are")));
    const auto is_rss_exceeded = [](const query::Budget& budget) {
        return budget.name == "rss" && budget.exceeded();
    };
    if (std::ranges::any_of(verdict.budgets, is_rss_exceeded))
        lines.push_back(
            fmt::format("To see what was resident: {}", quote("memreel rss TRACE --at rss-peak")));
    for (const std::span<const query::Remark> remarks : {std::span(verdict.gaps), std::span(usage.remarks)}) {
        for (const auto& [sentence, subject] : remarks.first(std::min(remarks.size(), kMaxRemarks)))
            lines.push_back(fmt::format("{}: {}", sentence, quote(printable(subject))));
        if (remarks.size() > kMaxRemarks)
            lines.push_back(fmt::format("And {} more; --json lists all", remarks.size() - kMaxRemarks));
    }
    for (const query::NamedAnomaly& anomaly :
         std::span(usage.anomalies).first(std::min(usage.anomalies.size(), kMaxRemarks))) {
        const std::string function = fit(printable(names::short_name(anomaly.function)), kMaxNameLength);
        const std::string place = fit_end(describe_line(anomaly.file, anomaly.line), kMaxNameLength);
        lines.push_back(fmt::format("Anomaly, {}: {}{}{}{}", counted(anomaly.count, "time"),
                                    quote(fit(printable(anomaly.what), kMaxNameLength)),
                                    function.empty() ? "" : " by " + quote(function),
                                    place.empty() ? "" : " at " + quote(place),
                                    usage.traces == 1 ? "" : " in " + quote(printable(anomaly.trace))));
    }
    if (usage.anomalies.size() > kMaxRemarks)
        lines.push_back(fmt::format("And anomalies at {}; --json lists all",
                                    counted(usage.anomalies.size() - kMaxRemarks, "more site")));
    if (std::ranges::count(verdict.budgets, "leaked", &query::Budget::name) > 0) {
        lines.push_back(
            fmt::format("Leaked means live at the end, less the {} that libc and libstdc++ keep on purpose",
                        format_bytes(usage.runtime_bytes)));
    }
    for (const query::Suppression& rule : usage.suppressions)
        lines.push_back(fmt::format("{}: {}", describe_use(rule), quote(describe_rule(rule))));
    return lines;
}

// A table of the budgets, and then a list for each that is exceeded.
std::string markdown_table(std::span<const query::Budget* const> budgets, double tolerance, size_t top) {
    std::string text = "| Budget | Measured | Limit | Result |\n|---|--:|--:|---|\n";
    for (const query::Budget* budget : budgets) {
        text += fmt::format("| {0} | {1} | {2} | {3}{4}{3} |\n", budget->name,
                            format_figure(*budget, budget->value), describe_limit(*budget, tolerance),
                            budget->exceeded() ? "**" : "", describe_excess(*budget));
    }
    for (const query::Budget* budget : budgets) {
        const std::vector<BlameRow> rows = blame_rows(*budget, top, code_span);
        if (rows.empty()) continue;
        text += fmt::format("\n**{}**, {}:\n\n", budget->name,
                            budget->baseline            ? "what grew"
                            : budget->processes.empty() ? "the largest sites"
                                                        : "the largest processes");
        for (const auto& [figure, what, is_nested] : rows)
            text += fmt::format("{}1. {} {}\n", is_nested ? "   " : "", figure, what);
    }
    return text;
}

}  // namespace

std::string verdict_text(const query::Verdict& verdict, size_t top) {
    std::string text = fmt::format("{}: {}\n\n", describe_subject(verdict.usage, as_it_is),
                                   styled(verdict.passed() ? Style::kGreen : Style::kRed, headline(verdict)));
    const std::vector<const query::Budget*> budgets = listed_budgets(verdict);
    for (size_t index = 0; index < budgets.size(); ++index) {
        const query::Budget& budget = *budgets[index];
        if (budget.process && begins_process(budgets, index))
            text += (index == 0 ? "" : "\n") +
                    styled(Style::kBold, describe_process_and_trace(*budget.process, as_it_is)) + "\n";
        text += fmt::format("{:<11} {:>11}  {}, limit {}\n", budget.name, format_figure(budget, budget.value),
                            styled(budget.exceeded() ? Style::kRed : Style::kGreen, describe_excess(budget)),
                            describe_limit(budget, verdict.tolerance));
        for (const auto& [figure, what, is_nested] : blame_rows(budget, top, as_it_is))
            text += fmt::format("{:>23}    {}{}\n", figure, is_nested ? "  " : "", what);
    }
    const std::vector<std::string> lines = closing_lines(verdict, as_it_is);
    if (!lines.empty() && !budgets.empty()) text += "\n";
    for (const std::string& line : lines) text += line + "\n";
    return text;
}

std::string verdict_markdown(const query::Verdict& verdict, size_t top) {
    std::string text = fmt::format("### Memory check: {}\n\nOf {}.\n\n", headline(verdict),
                                   describe_subject(verdict.usage, code_span));
    const std::vector<const query::Budget*> budgets = listed_budgets(verdict);
    for (size_t first = 0, end = 0; first < budgets.size(); first = end) {
        for (++end; end < budgets.size() && !begins_process(budgets, end);) ++end;
        if (const std::optional<query::ProcessLabel>& process = budgets[first]->process)
            text += fmt::format("{}#### {}\n\n", first == 0 ? "" : "\n",
                                describe_process_and_trace(*process, code_span));
        text += markdown_table(std::span(budgets).subspan(first, end - first), verdict.tolerance, top);
    }
    const std::vector<std::string> lines = closing_lines(verdict, code_span);
    if (!lines.empty()) text += "\n";
    for (const std::string& line : lines) text += fmt::format("- {}\n", line);
    return text;
}

}  // namespace memreel::cli
