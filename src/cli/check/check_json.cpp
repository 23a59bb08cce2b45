#include "cli/check/verdict.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/suppression_lines.hpp"

namespace memreel::cli {
namespace {

Json budget_json(const query::Budget& budget) {
    Json sites = Json::array();
    for (const query::FunctionChange& site : budget.sites) {
        sites.push(Json::object({{"function", site.name},
                                 {"file", site.file},
                                 {"line", site.line},
                                 {"value", site.after},
                                 {"baseline", budget.baseline ? Json(site.before) : Json()}}));
    }
    return Json::object({{"name", budget.name},
                         {"passed", !budget.exceeded()},
                         {"value", budget.value},
                         {"limit", budget.limit},
                         {"baseline", budget.baseline ? Json(*budget.baseline) : Json()},
                         {"sites", sites}});
}

Json anomaly_json(const query::NamedAnomaly& anomaly) {
    return Json::object({{"what", anomaly.what},
                         {"count", anomaly.count},
                         {"function", anomaly.function},
                         {"file", anomaly.file},
                         {"line", anomaly.line},
                         {"trace", anomaly.trace}});
}

Json remarks_json(std::span<const query::Remark> remarks) {
    Json sentences = Json::array();
    for (const auto& [sentence, subject] : remarks) sentences.push(fmt::format("{}: {}", sentence, subject));
    return sentences;
}

}  // namespace

void print_verdict_json(const query::Verdict& verdict) {
    const query::Usage& usage = verdict.usage;
    Json budgets = Json::array();
    for (const query::Budget& budget : verdict.budgets) budgets.push(budget_json(budget));
    Json result = Json::object({{"passed", verdict.passed()},
                                {"complete", verdict.gaps.empty()},
                                {"traces", usage.traces},
                                {"peak_bytes", usage.peak.total},
                                {"leaked_bytes", usage.leaked.total},
                                {"runtime_bytes", usage.runtime_bytes},
                                {"allocations", usage.allocations.total},
                                {"budgets", budgets},
                                {"gaps", remarks_json(verdict.gaps)},
                                {"remarks", remarks_json(usage.remarks)},
                                {"anomalies", Json::array(usage.anomalies, anomaly_json)}});
    if (std::ranges::count(verdict.budgets, "lost", &query::Budget::name) > 0)
        result.add("lost_bytes", usage.lost.total);
    add_suppressions(usage.suppressions, result);
    print_json(result);
}

}  // namespace memreel::cli
