#include "query/timeline/timeline.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "query/seek/parameters.hpp"
#include "query/seek/rows.hpp"
#include "query/timeline/stored_totals.hpp"

namespace memreel::query {
namespace {

// Fills the columns from left to right, from rows or from the summaries of chunks.
class Painter {
public:
    Painter(const Catalog& catalog, const TimelineOptions& options, std::vector<uint64_t> heaps, Step step)
        : catalog_(catalog),
          columns_(options.columns),
          interpolate_(options.interpolate),
          series_of_(heaps.size(), options.series.size()),
          heaps_(std::move(heaps)),
          levels_(options.series.size() + 1),
          settled_step_(step) {
        for (size_t series = 0; series < options.series.size(); ++series) {
            for (const HeapId heap : options.series[series]) series_of_[index_of(heap)] = series;
        }
        for (size_t heap = 0; heap < heaps_.size(); ++heap) {
            levels_[series_of_[heap]] += heaps_[heap];
            const bool drawn = series_of_[heap] != options.series.size();
            is_total_ &= heap == 0 || drawn == catalog.heaps[heap].counts_in_totals();
        }
        settled_ = levels_;
        result_.series.resize(options.series.size());
    }

    void add(const Row& row, Step step) {
        if (row.time > columns_.end) return;
        const bool visible = row.time >= columns_.begin;
        if (visible && (result_.total.empty() || row.time > column_end_)) open(columns_.column_of(row.time));
        if (row.kind != RowKind::kNote) {
            const HeapId heap = catalog_[row.block.site].heap;
            change(heap, begins_block(row.kind) ? row.block.bytes() : 0 - row.block.bytes());
            if (visible && is_allocation(row.kind) && series_of_[index_of(heap)] < result_.series.size())
                result_.allocations.back() += static_cast<double>(row.block.count());
        }
        if (!completes_event(row.kind)) return;
        settle(step + 1);
        if (visible) raise(settled_, sum(settled_), step + 1);
    }

    void add(const store::ChunkRef& chunk, std::span<const store::HeapLevel> changes, double allocations) {
        const size_t first = columns_.column_of(chunk.first_time);
        const size_t last = columns_.column_of(chunk.last_time);
        open(first);
        std::vector<uint64_t> most = levels_;
        Step most_step = chunk.total.most_step;
        for (const auto& [heap, level] : changes) {
            const size_t series = series_of_[index_of(heap)];
            most[series] += std::max(level.most, heaps_[index_of(heap)]) - heaps_[index_of(heap)];
            if (!is_total_ && series < result_.series.size()) most_step = level.most_step;
            change(heap, level.last - heaps_[index_of(heap)]);
        }
        if (interpolate_) {
            // The heaps of a series need not peak together, so the sum of their peaks may be too high.
            if (is_total_) {
                for (uint64_t& level : std::span(most).first(result_.series.size()))
                    level = std::min(level, std::max(chunk.total.most, sum(settled_)));
            }
            const double part =
                sum(most) <= sum(settled_)
                    ? 0
                    : static_cast<double>(most_step - chunk.first_step) / static_cast<double>(chunk.rows);
            const auto span = static_cast<double>(chunk.last_time - chunk.first_time);
            draw_line(
                columns_.column_of(std::min(
                    chunk.last_time, chunk.first_time + static_cast<Ticks>(span * std::min(part, 1.0)))),
                most, most_step + 1);
            draw_line(last, levels_, chunk.end_step());
        }
        for (size_t column = first; column <= last; ++column) {
            if (!interpolate_) {
                open(column);
                raise(most, is_total_ ? chunk.total.most : sum(most), most_step + 1);
            }
            result_.allocations[column] += allocations / static_cast<double>(last - first + 1);
        }
        settle(chunk.end_step());
        result_.exact &= first == last;
    }

    // Whether the series together are all heaps that count in totals.
    bool is_total() const { return is_total_; }

    Timeline finish() {
        open(columns_.count - 1);
        return std::move(result_);
    }

private:
    // The last level is that of the heaps in no series.
    static uint64_t sum(const std::vector<uint64_t>& levels) {
        return std::accumulate(levels.begin(), levels.end() - 1, uint64_t{0});
    }

    void change(HeapId heap, uint64_t bytes) {
        heaps_[index_of(heap)] += bytes;
        levels_[series_of_[index_of(heap)]] += bytes;
    }

    void settle(Step step) {
        std::ranges::copy(levels_, settled_.begin());
        settled_step_ = step;
    }

    // Adds the columns up to this one. Each begins with the levels that the one before ended on.
    void open(size_t column) {
        while (result_.total.size() <= column) {
            for (std::vector<uint64_t>& series : result_.series) series.push_back(0);
            result_.total.push_back(0);
            result_.allocations.push_back(0);
            raise(settled_, sum(settled_), settled_step_);
        }
        column_end_ = columns_.last_time_of(column);
    }

    // Goes from the settled levels in the open column to `target` in the column `last`.
    void draw_line(size_t last, const std::vector<uint64_t>& target, Step step) {
        for (size_t column = result_.total.size(); column <= last; ++column) {
            const size_t left = last + 1 - column;
            for (size_t series = 0; series < settled_.size(); ++series) {
                const uint64_t from = settled_[series];
                const uint64_t to = target[series];
                settled_[series] = to > from ? from + (to - from) / left : from - (from - to) / left;
            }
            open(column);
        }
        settled_ = target;
        raise(settled_, sum(settled_), step);
    }

    void raise(const std::vector<uint64_t>& levels, uint64_t total, Step step) {
        for (size_t series = 0; series < result_.series.size(); ++series) {
            result_.series[series].back() = std::max(result_.series[series].back(), levels[series]);
        }
        result_.total.back() = std::max(result_.total.back(), total);
        if (highest_ && total <= *highest_) return;
        highest_ = total;
        result_.highest = step;
    }

    const Catalog& catalog_;
    TimeColumns columns_;
    bool interpolate_;
    std::vector<size_t> series_of_;
    bool is_total_ = true;
    std::vector<uint64_t> heaps_;
    std::vector<uint64_t> levels_;
    std::vector<uint64_t> settled_;  // as they stood after the last whole event
    Step settled_step_;
    Ticks column_end_ = 0;
    std::optional<uint64_t> highest_;
    Timeline result_;
};

// Decoding a chunk that lies within one column adds nothing to its summary, and with interpolation it
// adds little unless the chunk spans several.
std::vector<bool> chunks_worth_reading(std::span<const store::ChunkRef> chunks,
                                       const TimelineOptions& options) {
    constexpr size_t kMinInterpolatedWidth = 4;
    const TimeColumns& columns = options.columns;
    std::vector<bool> read(chunks.size());
    std::vector<std::pair<size_t, size_t>> widths;
    for (size_t i = 0; i < chunks.size(); ++i) {
        read[i] = chunks[i].first_time < columns.begin || chunks[i].last_time > columns.end;
        if (read[i]) continue;
        const size_t width = columns.column_of(chunks[i].last_time) - columns.column_of(chunks[i].first_time);
        const bool worth_it = options.interpolate ? width >= kMinInterpolatedWidth
                                                  : width > 0 || chunks.size() <= options.max_chunks;
        if (worth_it) widths.emplace_back(width, i);
    }
    std::ranges::sort(widths, std::greater());
    widths.resize(std::min(widths.size(), options.max_chunks));
    for (const auto& [width, i] : widths) read[i] = true;
    return read;
}

}  // namespace

TimeColumns columns_of(const store::Trace& trace, const TimeSpan& span) {
    const Ticks start = std::min(start_of(trace).time, trace.duration());
    const auto ticks = [&](std::string_view name, const std::optional<std::string>& time, Ticks otherwise) {
        if (!time) return otherwise;
        return std::clamp(resolve_parameter(name, [&] { return resolve_duration(trace, *time); }), start,
                          trace.duration());
    };
    const Ticks begin = ticks("from", span.from, start);
    const Ticks end = ticks("to", span.to, trace.duration());
    if (begin > end) throw BadParameter("from", Error("it is later than `to`"));
    return {begin, end, std::min<uint64_t>(span.columns - 1, end - begin) + 1};
}

HeapLevels::HeapLevels(const store::Trace& trace) : trace_(trace), peaks_(trace.catalog().heaps.size()) {
    for (const store::ChunkRef& chunk : trace.chunks()) {
        for (const store::HeapLevel& change : trace.detail(chunk).heaps) {
            changes_.push_back(change);
            if (change.level.most > peak(change.heap))
                peaks_[index_of(change.heap)] = {change.level.most, change.level.most_step};
        }
        first_changes_.push_back(changes_.size());
    }
}

std::vector<HeapId> HeapLevels::by_peak(std::vector<HeapId> heaps) const {
    std::ranges::stable_sort(heaps, std::greater(), [&](HeapId heap) { return peak(heap); });
    return heaps;
}

std::vector<uint64_t> HeapLevels::before_chunk(size_t chunk) const {
    std::vector<uint64_t> levels(peaks_.size());
    for (const store::HeapLevel& change : std::span(changes_).first(first_changes_[chunk])) {
        levels[index_of(change.heap)] = change.level.last;
    }
    return levels;
}

std::vector<uint64_t> HeapLevels::after(Step step) const {
    if (step >= trace_.steps()) return before_chunk(trace_.chunks().size());
    const Catalog& catalog = trace_.catalog();
    const store::ChunkRef& chunk = trace_.chunk_at(step);
    std::vector<uint64_t> levels = before_chunk(static_cast<size_t>(&chunk - trace_.chunks().data()));
    for_each_row(trace_, chunk.first_step, step, [&](const Row& row, Step) {
        if (row.kind == RowKind::kNote) return;
        levels[index_of(catalog[row.block.site].heap)] +=
            begins_block(row.kind) ? row.block.bytes() : 0 - row.block.bytes();
    });
    return levels;
}

// A chunk's summary does not count allocations by heap. So what the stored totals gain is shared out among
// the chunks between them that touch the heaps.
std::vector<double> HeapLevels::allocations_of(std::span<const std::vector<HeapId>> series, size_t first,
                                               size_t count, const Progress& progress) const {
    const Catalog& catalog = trace_.catalog();
    std::vector<bool> wanted(catalog.heaps.size());
    for (const HeapId heap : std::views::join(series)) wanted[index_of(heap)] = true;
    const std::span<const store::ChunkRef> chunks = trace_.chunks().subspan(first, count);

    std::vector<double> allocations;
    uint64_t before = 0;
    const auto share_out = [&](Step step, std::span<const SiteTotal> totals) {
        uint64_t sum = 0;
        for (size_t site = 0; site < totals.size(); ++site)
            sum += wanted[index_of(catalog.sites[site].heap)] ? totals[site].allocations : 0;
        const auto gained = static_cast<double>(sum - std::exchange(before, sum));
        const size_t from = allocations.size();
        double rows = 0;
        for (size_t i = from; i < count && chunks[i].end_step() <= step; ++i) {
            const bool touches_heaps = std::ranges::any_of(
                changes(first + i),
                [&](const store::HeapLevel& change) { return wanted[index_of(change.heap)]; });
            rows += allocations.emplace_back(touches_heaps ? static_cast<double>(chunks[i].rows) : 0);
        }
        for (double& share : std::span(allocations).subspan(from)) share *= gained / std::max(rows, 1.0);
    };
    for_each_stored_totals(trace_, chunks.front().first_step, chunks.back().end_step(), share_out, progress);
    return allocations;
}

Timeline HeapLevels::timeline(const TimelineOptions& options, const Progress& progress) const {
    const std::span<const store::ChunkRef> all = trace_.chunks();
    const auto begin = std::ranges::lower_bound(all, options.columns.begin, {}, &store::ChunkRef::last_time);
    const std::span chunks(begin, std::ranges::upper_bound(begin, all.end(), options.columns.end, {},
                                                           &store::ChunkRef::first_time));
    const auto first = static_cast<size_t>(begin - all.begin());
    const std::vector<bool> read = chunks_worth_reading(chunks, options);

    Painter painter(trace_.catalog(), options, before_chunk(first),
                    first == 0 ? 0 : all[first - 1].end_step());
    std::vector<double> allocations(chunks.size());
    if (painter.is_total()) {
        std::ranges::transform(chunks, allocations.begin(), &store::ChunkRef::allocations);
    } else if (!options.interpolate && std::ranges::find(read, false) != read.end()) {
        allocations = allocations_of(options.series, first, chunks.size(), progress);
    }
    for (size_t i = 0; i < chunks.size(); ++i) {
        if (!read[i]) {
            painter.add(chunks[i], changes(first + i), allocations[i]);
            continue;
        }
        for_each_row(trace_, chunks[i].first_step, chunks[i].end_step(),
                     [&](const Row& row, Step step) { painter.add(row, step); });
        report_progress(progress, i, chunks.size());
    }
    return painter.finish();
}

}  // namespace memreel::query
