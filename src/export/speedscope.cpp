#include "export/speedscope.hpp"

#include <absl/strings/str_join.h>

#include <map>
#include <nlohmann/json.hpp>

#include "query/tree/diff.hpp"

namespace memreel::exports {
namespace {

std::string json_string(const std::string& text) {
    return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

// One frame for each function, so that the calls from its lines merge.
class SharedFrames {
public:
    explicit SharedFrames(const store::Trace& trace) : trace_(trace) {}

    std::vector<size_t> of(StackId stack) {
        std::vector<store::Location> locations = query::locations_of(trace_, stack);
        if (locations.empty()) locations.emplace_back();
        std::vector<size_t> indexes;
        for (const store::Location& location : locations) {
            const auto [known, added] = indexes_.try_emplace(location.function, entries_.size());
            if (added) entries_.push_back(entry_for(location));
            indexes.push_back(known->second);
        }
        return indexes;
    }

    const std::vector<std::string>& entries() const { return entries_; }

private:
    std::string entry_for(const store::Location& location) const {
        const store::FrameConverter& frames = trace_.frames();
        return fmt::format(
            R"({{"name":{}{}}})",
            json_string(location.function == store::NameId::kNone ? "[no stack]" : frames[location.function]),
            location.file == store::NameId::kNone ? "" : R"(,"file":)" + json_string(frames[location.file]));
    }

    const store::Trace& trace_;
    absl::flat_hash_map<store::NameId, size_t> indexes_;
    std::vector<std::string> entries_;
};

}  // namespace

void write_speedscope(const ExportRequest& request, OutputFile& out) {
    const store::Trace& trace = request.trace;
    const std::vector<SiteTotal> totals = query::selected_totals(trace, request.heaps, request.at.step);
    std::map<StackId, uint64_t> stacks;
    uint64_t sum = 0;
    for (size_t site = 0; site < totals.size(); ++site) {
        const uint64_t weight = totals[site].*request.metric;
        if (weight != 0) stacks[trace.catalog().sites[site].stack] += weight;
        sum += weight;
    }

    const bool is_bytes =
        request.metric == &SiteTotal::live_bytes || request.metric == &SiteTotal::allocated_bytes;
    const std::string name = json_string(absl::StrJoin(trace.process().command, " "));
    out.write(fmt::format(
        R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"memreel",)"
        R"("name":{0},"profiles":[{{"type":"sampled","name":{0},"unit":"{1}","startValue":0,)"
        R"("endValue":{2},"samples":[)",
        name, is_bytes ? "bytes" : "none", sum));
    SharedFrames frames(trace);
    std::vector<uint64_t> weights;
    for (const auto& [stack, weight] : stacks) {
        out.write(fmt::format("{}\n[{}]", weights.empty() ? "" : ",", absl::StrJoin(frames.of(stack), ",")));
        weights.push_back(weight);
    }
    out.write(fmt::format("],\n\"weights\":[{}]}}],\n\"shared\":{{\"frames\":[\n{}]}}}}\n",
                          absl::StrJoin(weights, ","), absl::StrJoin(frames.entries(), ",\n")));
}

}  // namespace memreel::exports
