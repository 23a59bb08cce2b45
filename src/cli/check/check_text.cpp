// A verdict for a terminal, and for a pull-request comment.

#include "cli/check/verdict.hpp"
#include "cli/text/suppression_lines.hpp"
#include "cli/text/wording.hpp"
#include "names/short_name.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kMaxNameLength = 200;
constexpr size_t kMaxRemarks = 10;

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

// Pairs of a figure and a site.
std::vector<std::pair<std::string, std::string>> site_rows(const query::Budget& budget, size_t top,
                                                           Quote quote) {
    std::vector<std::pair<std::string, std::string>> rows;
    const auto figure = [&](uint64_t amount) {
        return (budget.baseline ? "+" : "") + format_figure(budget, amount);
    };
    uint64_t rest = 0;
    for (const query::FunctionChange& site : budget.sites) {
        if (rows.size() == top) {
            rest += site.distance();
            continue;
        }
        const std::string place = fit_end(describe_line(site.file, site.line), kMaxNameLength);
        rows.emplace_back(figure(site.distance()),
                          quote(fit(printable(names::short_name(site.name)), kMaxNameLength)) +
                              (place.empty() ? "" : " at " + quote(place)));
    }
    if (rest != 0)
        rows.emplace_back(figure(rest), "in " + counted(budget.sites.size() - top, "other function"));
    return rows;
}

std::vector<std::string> closing_lines(const query::Verdict& verdict, Quote quote) {
    const query::Usage& usage = verdict.usage;
    std::vector<std::string> lines;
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

}  // namespace

std::string verdict_text(const query::Verdict& verdict, size_t top) {
    std::string text = fmt::format("{}: {}\n\n", describe_subject(verdict.usage, as_it_is),
                                   styled(verdict.passed() ? Style::kGreen : Style::kRed, headline(verdict)));
    for (const query::Budget& budget : verdict.budgets) {
        text += fmt::format("{:<11} {:>11}  {}, limit {}\n", budget.name, format_figure(budget, budget.value),
                            styled(budget.exceeded() ? Style::kRed : Style::kGreen, describe_excess(budget)),
                            describe_limit(budget, verdict.tolerance));
        for (const auto& [figure, site] : site_rows(budget, top, as_it_is))
            text += fmt::format("{:>23}    {}\n", figure, site);
    }
    const std::vector<std::string> lines = closing_lines(verdict, as_it_is);
    if (!lines.empty()) text += "\n";
    for (const std::string& line : lines) text += line + "\n";
    return text;
}

std::string verdict_markdown(const query::Verdict& verdict, size_t top) {
    std::string text = fmt::format("### Memory check: {}\n\nOf {}.\n\n", headline(verdict),
                                   describe_subject(verdict.usage, code_span));
    text += "| Budget | Measured | Limit | Result |\n|---|--:|--:|---|\n";
    for (const query::Budget& budget : verdict.budgets) {
        text += fmt::format("| {0} | {1} | {2} | {3}{4}{3} |\n", budget.name,
                            format_figure(budget, budget.value), describe_limit(budget, verdict.tolerance),
                            budget.exceeded() ? "**" : "", describe_excess(budget));
    }
    for (const query::Budget& budget : verdict.budgets) {
        if (!budget.exceeded()) continue;
        text += fmt::format("\n**{}**, {}:\n\n", budget.name,
                            budget.baseline ? "what grew" : "the largest sites");
        for (const auto& [figure, site] : site_rows(budget, top, code_span))
            text += fmt::format("1. {} {}\n", figure, site);
    }
    const std::vector<std::string> lines = closing_lines(verdict, code_span);
    if (!lines.empty()) text += "\n";
    for (const std::string& line : lines) text += fmt::format("- {}\n", line);
    return text;
}

}  // namespace memreel::cli
