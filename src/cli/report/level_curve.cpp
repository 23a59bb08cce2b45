#include "cli/report/level_curve.hpp"

#include <algorithm>

namespace memreel::cli {
namespace {

// Other chunks are drawn as lines through their peaks.
constexpr size_t kChunksDecoded = 10;
constexpr size_t kMinColumnsDecoded = 5;

class Curve {
public:
    Curve(const store::Trace& trace, const query::HeapSelection& heaps, size_t columns)
        : trace_(trace), heaps_(heaps), most_(columns), heap_levels_(trace.catalog().heaps.size()) {}

    void add(const store::ChunkRef& chunk, bool decode) {
        const store::Level level = level_of(chunk);
        if (decode) {
            replay(chunk);
        } else {
            const auto span = static_cast<double>(chunk.last_time - chunk.first_time);
            const double part =
                static_cast<double>(level.most_step - chunk.first_step) / static_cast<double>(chunk.rows);
            hold_until(column(chunk.first_time));
            line_to(column(chunk.first_time + static_cast<Ticks>(span * std::min(part, 1.0))), level.most);
            line_to(column(chunk.last_time), level.last);
        }
        level_ = level.last;
    }

    std::vector<uint64_t> finish() && {
        hold_until(most_.size() - 1);
        return std::move(most_);
    }

private:
    size_t column(Ticks time) const { return column_of(trace_, time, most_.size()); }

    store::Level level_of(const store::ChunkRef& chunk) {
        store::Level sum{.last = level_, .most = level_, .most_step = chunk.first_step};
        if (heaps_.is_total())
            return chunk.total.most > level_ ? chunk.total
                                             : store::Level{chunk.total.last, 0, level_, chunk.first_step};
        for (const auto& [heap, level] : trace_.detail(chunk).heaps) {
            if (!heaps_.contains(heap)) continue;
            const uint64_t before = std::exchange(heap_levels_[index_of(heap)], level.last);
            sum.last += level.last - before;
            if (level.most <= before) continue;
            sum.most += level.most - before;
            sum.most_step = level.most_step;
        }
        return sum;
    }

    void replay(const store::ChunkRef& chunk) {
        const Catalog& catalog = trace_.catalog();
        const auto rows = trace_.rows(chunk);
        Ticks time = chunk.first_time;
        hold_until(column(time));
        for (const Row& row : *rows) {
            if (row.kind == RowKind::kNote || !heaps_.contains(catalog[row.block.site].heap)) continue;
            if (row.time != time) hold_until(column(time = row.time));
            set(begins_block(row.kind) ? level_ + row.block.bytes() : level_ - row.block.bytes());
        }
    }

    void set(uint64_t level) {
        level_ = level;
        most_[column_] = std::max(most_[column_], level);
    }
    void hold_until(size_t last) {
        while (column_ < last) most_[++column_] = level_;
    }
    void line_to(size_t last, uint64_t level) {
        while (column_ < last) {
            const size_t steps = last - column_++;
            set(level > level_ ? level_ + (level - level_) / steps : level_ - (level_ - level) / steps);
        }
        set(level);
    }

    const store::Trace& trace_;
    const query::HeapSelection& heaps_;
    std::vector<uint64_t> most_;
    std::vector<uint64_t> heap_levels_;
    size_t column_ = 0;
    uint64_t level_ = 0;
};

}  // namespace

size_t column_of(const store::Trace& trace, Ticks time, size_t columns) {
    const double part = static_cast<double>(time) / static_cast<double>(std::max<Ticks>(trace.duration(), 1));
    return std::min(static_cast<size_t>(part * static_cast<double>(columns)), columns - 1);
}

std::vector<uint64_t> level_curve(const store::Trace& trace, const query::HeapSelection& heaps,
                                  size_t columns) {
    std::vector<const store::ChunkRef*> widest;
    for (const store::ChunkRef& chunk : trace.chunks()) {
        const size_t covered =
            column_of(trace, chunk.last_time, columns) - column_of(trace, chunk.first_time, columns) + 1;
        if (covered >= kMinColumnsDecoded) widest.push_back(&chunk);
    }
    std::ranges::stable_sort(widest, std::greater(), [](const store::ChunkRef* chunk) {
        return chunk->last_time - chunk->first_time;
    });
    widest.resize(std::min(widest.size(), kChunksDecoded));

    Curve curve(trace, heaps, columns);
    for (const store::ChunkRef& chunk : trace.chunks())
        curve.add(chunk, std::ranges::count(widest, &chunk) > 0);
    return std::move(curve).finish();
}

}  // namespace memreel::cli
