// Chunk summaries bound the sum of all heaps between any two chunk edges. Only the spans whose bound
// could beat the best so far are read row by row.

#include <map>

#include "query/processes/processes.hpp"

namespace memreel::query {
namespace {

// From `time` on, an image holds at most `most` bytes: those of a chunk, or exactly that many.
struct Edge {
    Ticks time;
    size_t image;
    uint64_t most;
};

struct Span {
    Ticks begin;
    Ticks end;
    uint64_t bound;
};

// One image, and the level of the chosen heaps in each of its chunks.
struct Levels {
    Levels(const std::string& path, const std::string& name) : trace(path), heap_name(name) {
        uint64_t last = 0;
        for (const store::ChunkRef& chunk : trace.chunks()) {
            store::Level level = name.empty() ? chunk.total : store::Level{.last = last, .most = last};
            if (!name.empty()) {
                for (const store::HeapLevel& heap : trace.detail(chunk).heaps) {
                    if (counts(heap.heap)) level = heap.level;
                }
            }
            last = by_chunk.emplace_back(level).last;
        }
    }

    bool counts(HeapId heap) const {
        const Catalog& catalog = trace.catalog();
        return heap_name.empty() ? catalog[heap].counts_in_totals() : catalog.name_of(heap) == heap_name;
    }
    const store::Level& of(const store::ChunkRef& chunk) const {
        return by_chunk[static_cast<size_t>(&chunk - trace.chunks().data())];
    }

    store::Trace trace;
    std::string heap_name;
    std::vector<store::Level> by_chunk;
};

std::vector<Span> spans_of(const ProcessFamily& family, const std::string& heap) {
    std::vector<Edge> edges;
    for (size_t index = 0; index < family.images.size(); ++index) {
        const ProcessImage& image = family.images[index];
        const Levels levels(image.path, heap);
        const Ticks start = image.process.start_ticks;
        const size_t first = edges.size();
        // Chunks can share a tick, which then has the highest of their bounds.
        const auto add = [&](Ticks time, uint64_t most) {
            for (; edges.size() > first && edges.back().time >= time; edges.pop_back()) {
                most = std::max(most, edges.back().most);
            }
            edges.push_back({time, index, most});
        };
        uint64_t before = 0;
        for (const store::ChunkRef& chunk : levels.trace.chunks()) {
            const store::Level& level = levels.of(chunk);
            const uint64_t most = std::max(level.most, std::exchange(before, level.last));
            add(start + chunk.first_time, most);
            add(start + chunk.last_time, most);
            add(start + chunk.last_time + 1, level.last);
        }
        if (edges.size() > first && edges.back().time > image.end_ticks) edges.pop_back();
        edges.push_back({image.end_ticks + 1, index, 0});
    }
    std::ranges::sort(edges, {}, &Edge::time);
    std::vector<uint64_t> held(family.images.size());
    std::vector<Span> spans;
    uint64_t sum = 0;
    for (size_t at = 0; at + 1 < edges.size(); ++at) {
        sum += edges[at].most - std::exchange(held[edges[at].image], edges[at].most);
        if (edges[at].time != edges[at + 1].time) spans.push_back({edges[at].time, edges[at + 1].time, sum});
    }
    return spans;
}

// The live bytes of one image after each of its events in a span.
struct Change {
    Ticks time;
    CombinedPeak::Share share;
};

// Returns the share just before the span.
CombinedPeak::Share list_changes(const Levels& levels, size_t image, Span span,
                                 std::vector<Change>& changes) {
    const store::Trace& trace = levels.trace;
    const Ticks start = trace.process().start_ticks;
    const Catalog& catalog = trace.catalog();
    auto chunk =
        std::ranges::lower_bound(trace.chunks(), span.begin - start, {}, &store::ChunkRef::last_time);
    uint64_t bytes = chunk == trace.chunks().begin() ? 0 : levels.of(*std::prev(chunk)).last;
    Step step = chunk == trace.chunks().end() ? trace.steps() : chunk->first_step;
    CombinedPeak::Share before{image, bytes, step};
    for (; chunk != trace.chunks().end() && start + chunk->first_time < span.end; ++chunk) {
        const auto rows = trace.rows(*chunk);
        for (const Row& row : *rows) {
            if (start + row.time >= span.end) break;
            ++step;
            if (row.kind != RowKind::kNote && levels.counts(catalog[row.block.site].heap)) {
                bytes += ends_block(row.kind) ? -row.block.bytes() : row.block.bytes();
            }
            if (start + row.time < span.begin) {
                before = {image, bytes, step};
            } else if (completes_event(row.kind)) {
                changes.push_back({start + row.time, {image, bytes, step}});
            }
        }
    }
    return before;
}

}  // namespace

CombinedPeak combined_peak(const ProcessFamily& family, const Progress& progress, const std::string& heap) {
    constexpr size_t kMaxOpen = 64;
    std::vector<Span> spans = spans_of(family, heap);
    std::ranges::stable_sort(spans, std::greater{}, &Span::bound);
    std::map<size_t, Levels> open;
    CombinedPeak best;
    for (size_t done = 0; done < spans.size() && spans[done].bound > best.bytes; ++done) {
        const Span& span = spans[done];
        std::map<size_t, CombinedPeak::Share> held;
        std::vector<Change> changes;
        uint64_t sum = 0;
        for (size_t index = 0; index < family.images.size(); ++index) {
            const ProcessImage& image = family.images[index];
            if (image.process.start_ticks > span.begin || image.end_ticks < span.begin) continue;
            if (open.size() == kMaxOpen) open.clear();
            held[index] =
                list_changes(open.try_emplace(index, image.path, heap).first->second, index, span, changes);
            sum += held[index].bytes;
        }
        std::ranges::stable_sort(changes, {}, &Change::time);

        std::map<size_t, CombinedPeak::Share> now = held;
        CombinedPeak peak{sum, span.begin};
        size_t applied = 0;
        for (size_t at = 0; at < changes.size(); ++at) {
            const CombinedPeak::Share& share = changes[at].share;
            sum += share.bytes - std::exchange(now[share.image], share).bytes;
            if (sum <= peak.bytes) continue;
            peak = {sum, changes[at].time};
            applied = at + 1;
        }
        if (peak.bytes > best.bytes) {
            for (const Change& change : std::span(changes).first(applied))
                held[change.share.image] = change.share;
            for (const auto& [image, share] : held) peak.running.push_back(share);
            best = std::move(peak);
        }
        report_progress(progress, done, spans.size());
    }
    std::ranges::stable_sort(best.running, std::greater{}, &CombinedPeak::Share::bytes);
    return best;
}

}  // namespace memreel::query
