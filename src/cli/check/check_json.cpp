#include "query/check/budgets.hpp"
#include "cli/json.hpp"
#include "cli/text/suppression_lines.hpp"

namespace memreel::cli {
namespace {

Json budget_json(const Budget& budget) {
    Json sites = Json::array();
    for (const query::FunctionChange& site : budget.sites) {
        sites.push_back({{"function", site.name},
                         {"file", site.file},
                         {"line", site.line},
                         {"value", site.after},
                         {"baseline", budget.baseline ? Json(site.before) : Json()}});
    }
    return {{"name", budget.name},
            {"passed", !budget.exceeded()},
            {"value", budget.value},
            {"limit", budget.limit},
            {"baseline", budget.baseline ? Json(*budget.baseline) : Json()},
            {"sites", std::move(sites)}};
}

Json remarks_json(std::span<const Remark> remarks) {
    Json sentences = Json::array();
    for (const auto& [sentence, subject] : remarks)
        sentences.push_back(fmt::format("{}: {}", sentence, subject));
    return sentences;
}

}  // namespace

void print_verdict_json(const Verdict& verdict) {
    const Usage& usage = verdict.usage;
    Json budgets = Json::array();
    for (const Budget& budget : verdict.budgets) budgets.push_back(budget_json(budget));
    Json result = {{"passed", verdict.passed()},
                   {"complete", verdict.gaps.empty()},
                   {"traces", usage.traces},
                   {"peak_bytes", usage.peak.total},
                   {"leaked_bytes", usage.leaked.total},
                   {"runtime_bytes", usage.runtime_bytes},
                   {"allocations", usage.allocations.total},
                   {"budgets", std::move(budgets)},
                   {"gaps", remarks_json(verdict.gaps)},
                   {"remarks", remarks_json(usage.remarks)}};
    add_suppressions(usage.rules, result);
    print_json(result);
}

}  // namespace memreel::cli
