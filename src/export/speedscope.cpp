#include "export/speedscope.hpp"

#include <absl/strings/str_join.h>

#include <map>

#include "base/json.hpp"
#include "query/sites/stacks.hpp"

namespace memreel::exports {
namespace {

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

    const std::vector<Json>& entries() const { return entries_; }

private:
    Json entry_for(const store::Location& location) const {
        const store::FrameConverter& frames = trace_.frames();
        Json entry = Json::object(
            {{"name", location.function == store::NameId::kNone ? "[no stack]" : frames[location.function]}});
        if (location.file != store::NameId::kNone) entry.add("file", frames[location.file]);
        return entry;
    }

    const store::Trace& trace_;
    absl::flat_hash_map<store::NameId, size_t> indexes_;
    std::vector<Json> entries_;
};

}  // namespace

void write_speedscope(const ExportRequest& request, OutputFile& out) {
    const store::Trace& trace = request.trace;
    const std::vector<SiteTotal> totals = request.totals(request.at.step);
    std::map<StackId, uint64_t> stacks;
    uint64_t sum = 0;
    for (size_t site = 0; site < totals.size(); ++site) {
        const uint64_t weight = totals[site].*request.metric;
        if (weight != 0) stacks[trace.catalog().sites[site].stack] += weight;
        sum += weight;
    }

    const bool is_bytes =
        request.metric == &SiteTotal::live_bytes || request.metric == &SiteTotal::allocated_bytes;
    const std::string name = absl::StrJoin(trace.process().command, " ");
    JsonStream json([&](std::string_view text) { out.write(text); });
    json.open(Json::object({{"$schema", "https://www.speedscope.app/file-format-schema.json"},
                            {"exporter", "memreel"},
                            {"name", name}}),
              "profiles");
    json.open(Json::object({{"type", "sampled"},
                            {"name", name},
                            {"unit", is_bytes ? "bytes" : "none"},
                            {"startValue", 0},
                            {"endValue", sum}}),
              "samples");
    SharedFrames frames(trace);
    Json weights = Json::array();
    for (const auto& [stack, weight] : stacks) {
        json.add(frames.of(stack));
        weights.push(weight);
    }
    json.close(Json::object({{"weights", weights}}));
    json.close(Json::object({{"shared", Json::object({{"frames", frames.entries()}})}}));
}

}  // namespace memreel::exports
