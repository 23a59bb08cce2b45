#include "query/growth/growth.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "query/seek/parameters.hpp"
#include "query/seek/site_totals.hpp"
#include "query/sites/old_blocks.hpp"
#include "query/summary/attached.hpp"

namespace memreel::query {
namespace {

// A rate is over the time that was asked for, even if the program was idle for the last part of it.
Moment bound_of_span(const store::Trace& trace, const std::string& expression, const HeapSelection& heaps,
                     std::string_view name) {
    Moment moment = time_parameter(trace, expression, heaps, name);
    const bool is_end = absl::StripAsciiWhitespace(absl::AsciiStrToLower(expression)) == "end";
    const Ticks asked = is_end ? UINT64_MAX : stated_time(trace, expression).value_or(moment.time);
    moment.time = std::min(asked, trace.current_until());
    return moment;
}

// A step whose time is within `slack` of `time`. If stored totals are that near, no chunk need be decoded.
Step step_near(const store::Trace& trace, Ticks time, Ticks slack) {
    const auto time_of = [&](const store::TotalsRef& table) {
        return table.step == 0 ? 0 : trace.chunk_at(table.step - 1).last_time;
    };
    const auto later = std::ranges::upper_bound(trace.totals(), time, {}, time_of);
    if (later != trace.totals().begin() && time - time_of(*std::prev(later)) < slack)
        return std::prev(later)->step;
    return at_time(trace, time).step;
}

// Gives the totals of the selected blocks at a series of ascending steps.
class TotalsWalk {
public:
    TotalsWalk(const store::Trace& trace, const BlockSelection& selection)
        : trace_(trace), selection_(selection), selected_(trace, selection) {}

    // The figures of sites that are not selected mean nothing, nor do those of allocations unless asked for.
    const std::vector<SiteTotal>& at(Step step, bool with_allocations) {
        if (!selection_.goes_by_site()) {
            totals_ = with_allocations ? selected_.at(step) : selected_.live_at(step);
        } else if (!totals_.empty() && step - step_ <= 2 * store::kMaxChunkRows) {
            move_totals(trace_, totals_, step_, step);
        } else {
            totals_ = site_totals(trace_, step);
        }
        step_ = step;
        return totals_;
    }

private:
    const store::Trace& trace_;
    const BlockSelection& selection_;
    SelectedTotals selected_;
    std::vector<SiteTotal> totals_;
    Step step_ = 0;
};

void add_change(Change& change, const SiteTotal& before, const SiteTotal& after) {
    const SiteTotal difference = after - before;
    // The sums wrap as SiteTotal's do, since an imported trace may have any sizes.
    change.delta_bytes =
        static_cast<int64_t>(static_cast<uint64_t>(change.delta_bytes) + difference.live_bytes);
    change.delta_count =
        static_cast<int64_t>(static_cast<uint64_t>(change.delta_count) + difference.live_blocks);
    change.allocations += difference.allocations;
    change.live_bytes += after.live_bytes;
    change.live_count += after.live_blocks;
}

class GrowthFinder {
public:
    GrowthFinder(const store::Trace& trace, const GrowthQuestion& question, const Progress& progress)
        : trace_(trace),
          question_(question),
          progress_(progress),
          heaps_(heap_parameter(trace, question.heap)),
          growth_(span()),
          selection_(trace, {heaps_}, question.criteria, question.focus, {}, progress) {}

    Growth find() && {
        TotalsWalk ends(trace_, selection_);
        const std::vector<SiteTotal> before = ends.at(growth_.since.step, true);
        const std::vector<SiteTotal>& after = ends.at(growth_.until.step, true);
        make_rows(before, after);
        draw_curves(before, after);
        rank();
        for (SiteGrowth& row : growth_.sites) row.stack = main_stack(row, before, after);
        if (const std::string heaps = describe_unlisted_heaps(trace_); !heaps.empty()) {
            growth_.caveats.push_back(
                fmt::format("A cache seems to grow until it has replaced its old blocks, as {}. Leave that "
                            "time out with --since.",
                            heaps));
        }
        return std::move(growth_);
    }

private:
    Growth span() const {
        Growth growth{.since = bound_of_span(trace_, question_.since, heaps_, "since"),
                      .until = bound_of_span(trace_, question_.until, heaps_, "until")};
        if (growth.since.step > growth.until.step || growth.since.time > growth.until.time)
            throw BadParameter("since", Error("--since is later than --until: swap them"));
        // The rows before the start only set the scene, and are no growth.
        const Moment start = start_of(trace_);
        growth.is_since_moved = trace_.dropped() && growth.since.time < start.time;
        for (Moment* bound : {&growth.since, &growth.until}) {
            if (bound->step < start.step) *bound = start;
        }
        growth.until.time = std::max(growth.until.time, growth.since.time);
        return growth;
    }

    // A site that has nothing at either end and has allocated nothing in between is flat at zero.
    void make_rows(std::span<const SiteTotal> before, std::span<const SiteTotal> after) {
        SiteNames names(trace_, question_.wrappers);
        AllocationSites places(names);
        std::map<std::pair<uint32_t, std::vector<store::Location>>, size_t> positions;
        std::vector<SiteGrowth>& rows = growth_.sites;
        for (size_t index = 0; index < after.size(); ++index) {
            const auto id = static_cast<SiteId>(index);
            if (!selection_.contains(id) || (before[index] == after[index] && after[index].live_blocks == 0))
                continue;
            const Site& site = trace_.catalog()[id];
            const uint32_t place = places.number_of(site);
            // Stacks that differ only inside a line or a wrapper would be rows that look the same.
            const auto [position, is_new] = positions.try_emplace(
                {place, names.callers(site.stack, question_.by_stack ? SIZE_MAX : 0)}, rows.size());
            if (is_new) rows.emplace_back().site = places[place];
            SiteGrowth& row = rows[position->second];
            row.parts.push_back(id);
            add_change(row, before[index], after[index]);
            add_change(growth_.total, before[index], after[index]);
        }
        if (question_.lists_unchanged) return;
        std::erase_if(rows,
                      [](const SiteGrowth& row) { return row.delta_bytes == 0 && row.delta_count == 0; });
    }

    void add_point(std::span<const SiteTotal> totals) {
        for (SiteGrowth& row : growth_.sites) {
            uint64_t& bytes = row.curve.emplace_back();
            for (const SiteId part : row.parts) bytes += totals[index_of(part)].live_bytes;
        }
        uint64_t& all = growth_.total.curve.emplace_back();
        for (size_t site = 0; site < totals.size(); ++site)
            all += selection_.contains(static_cast<SiteId>(site)) ? totals[site].live_bytes : 0;
    }

    void draw_curves(std::span<const SiteTotal> before, std::span<const SiteTotal> after) {
        constexpr size_t kIntervals = kCurvePoints - 1;
        const Ticks length = growth_.until.time - growth_.since.time;
        // A short span is quick to read whole, and so has an exact curve.
        const bool is_short = growth_.until.step - growth_.since.step <= kIntervals * store::kMaxChunkRows;
        const Ticks slack = is_short ? 0 : length / kIntervals / 4;
        TotalsWalk walk(trace_, selection_);
        add_point(before);
        Step step = growth_.since.step;
        for (size_t point = 1; point < kIntervals; ++point) {
            const Ticks time =
                growth_.since.time + length / kIntervals * point + length % kIntervals * point / kIntervals;
            step = std::clamp(step_near(trace_, time, slack), step, growth_.until.step);
            add_point(walk.at(step, false));
            report_progress(progress_, point, kIntervals);
        }
        add_point(after);
    }

    void judge(Change& change) const {
        const double seconds = trace_.seconds(growth_.until.time - growth_.since.time);
        change.bytes_per_second = seconds == 0 ? 0 : static_cast<double>(change.delta_bytes) / seconds;
        change.trend = trend_of(change.curve);
    }

    void rank() {
        std::vector<SiteGrowth>& rows = growth_.sites;
        judge(growth_.total);
        for (SiteGrowth& row : rows) {
            judge(row);
            if (is_before_attach(trace_, row.parts.front())) growth_.freed_old_bytes -= row.delta_bytes;
            if (row.trend != Trend::kSteady) continue;
            ++growth_.steady_sites;
            growth_.steady_bytes_per_second += row.bytes_per_second;
        }
        std::ranges::stable_sort(rows, std::greater(), [](const SiteGrowth& row) {
            return std::tuple(row.delta_bytes, row.delta_count, row.live_bytes);
        });
        growth_.unlisted_sites = rows.size() - std::min<uint64_t>(rows.size(), question_.limit);
        rows.resize(rows.size() - growth_.unlisted_sites);
    }

    // The stack that has changed most in the row's direction, or else has the most bytes.
    StackId main_stack(const SiteGrowth& row, std::span<const SiteTotal> before,
                       std::span<const SiteTotal> after) const {
        absl::flat_hash_map<StackId, Change> stacks;
        for (const SiteId part : row.parts)
            add_change(stacks[trace_.catalog()[part].stack], before[index_of(part)], after[index_of(part)]);
        const double direction = row.delta_bytes > 0 ? 1 : row.delta_bytes < 0 ? -1 : 0;
        return std::ranges::max_element(stacks, {},
                                        [&](const auto& entry) {
                                            const Change& change = entry.second;
                                            return std::tuple(
                                                direction * static_cast<double>(change.delta_bytes),
                                                change.live_bytes, change.allocations, entry.first);
                                        })
            ->first;
    }

    const store::Trace& trace_;
    const GrowthQuestion& question_;
    const Progress& progress_;
    HeapSelection heaps_;
    Growth growth_;
    BlockSelection selection_;
};

Json change_json(const Change& change, Json head) {
    head.add({{"delta_bytes", change.delta_bytes},
              {"delta_count", change.delta_count},
              {"bytes_per_second", change.bytes_per_second},
              {"live_bytes", change.live_bytes},
              {"live_count", change.live_count},
              {"allocations", change.allocations},
              {"trend", name_of(change.trend)},
              {"curve", change.curve}});
    return head;
}

}  // namespace

Growth growth_of(const store::Trace& trace, const GrowthQuestion& question, const Progress& progress) {
    return GrowthFinder(trace, question, progress).find();
}

bool has_fallen_since_peak(const Growth& growth) {
    const std::vector<uint64_t>& curve = growth.total.curve;
    const uint64_t most = std::ranges::max(curve);
    return most > curve.front() && curve.back() < curve.front() + (most - curve.front()) / 2 &&
           curve.back() < most / 2;
}

Json to_json(const store::Trace& trace, const SiteGrowth& row) {
    const store::Location& location = row.site.location;
    return change_json(row, Json::object({{"heap", trace.catalog().name_of(row.site.heap)},
                                          {"function", trace.frames()[location.function]},
                                          {"file", trace.frames()[location.file]},
                                          {"line", location.line},
                                          {"stack", functions_of(trace, row.stack)}}));
}

Json to_json(const store::Trace& trace, const Growth& growth) {
    const auto site_json = [&](const SiteGrowth& row) { return to_json(trace, row); };
    Json json =
        change_json(growth.total, Json::object({{"since_seconds", trace.seconds(growth.since.time)},
                                                {"until_seconds", trace.seconds(growth.until.time)}}));
    json.add({{"steady_bytes_per_second", growth.steady_bytes_per_second},
              {"unlisted_sites", growth.unlisted_sites},
              {"caveats", growth.caveats},
              {"sites", Json::array(growth.sites, site_json)}});
    return json;
}

}  // namespace memreel::query
