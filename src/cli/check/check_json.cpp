#include <absl/strings/str_join.h>

#include "cli/check/verdict.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/suppression_lines.hpp"

namespace memreel::cli {
namespace {

Json lines_json(const query::Budget& budget, std::span<const query::FunctionChange> lines) {
    return Json::array(lines, [&](const query::FunctionChange& site) {
        return Json::object({{"function", site.name},
                             {"file", site.file},
                             {"line", site.line},
                             {"value", site.after},
                             {"baseline", budget.baseline ? Json(site.before) : Json()}});
    });
}

Json budget_json(const query::Budget& budget) {
    const auto process_json = [&](const query::ProcessChange& process) {
        return Json::object({{"command", absl::StrJoin(process.label.command, " ")},
                             {"trace", process.label.trace},
                             {"count", process.count},
                             {"value", process.after},
                             {"baseline", budget.baseline ? Json(process.before) : Json()},
                             {"sites", lines_json(budget, process.functions)}});
    };
    Json json = Json::object({{"name", budget.name}});
    if (budget.process)
        json.add(
            {{"command", absl::StrJoin(budget.process->command, " ")}, {"trace", budget.process->trace}});
    return json.add({{"passed", !budget.exceeded()},
                     {"value", budget.value},
                     {"limit", budget.limit},
                     {"baseline", budget.baseline},
                     {"processes", Json::array(budget.processes, process_json)},
                     {"sites", lines_json(budget, budget.sites)}});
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
    if (usage.resident.total != 0) result.add("peak_resident_bytes", usage.resident.total);
    add_suppressions(usage.suppressions, result);
    print_json(result);
}

}  // namespace memreel::cli
