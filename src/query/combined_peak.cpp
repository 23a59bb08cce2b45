// Chunk summaries bound the sum of all heaps between any two chunk edges. Only the spans whose bound
// could beat the best so far are read row by row.

#include <map>

#include "query/processes.hpp"

namespace memreel {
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

std::vector<Span> spans_of(const ProcessFamily& family) {
    std::vector<Edge> edges;
    for (size_t index = 0; index < family.images.size(); ++index) {
        const ProcessImage& image = family.images[index];
        const Trace trace(image.path);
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
        for (const ChunkRef& chunk : trace.chunks()) {
            const uint64_t most = std::max(chunk.total.most, std::exchange(before, chunk.total.last));
            add(start + chunk.first_time, most);
            add(start + chunk.last_time, most);
            add(start + chunk.last_time + 1, chunk.total.last);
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
    size_t image;
    uint64_t bytes;
};

// Returns the bytes just before the span.
uint64_t list_changes(const Trace& trace, size_t image, Span span, std::vector<Change>& changes) {
    const Ticks start = trace.process().start_ticks;
    const Catalog& catalog = trace.catalog();
    auto chunk = std::ranges::lower_bound(trace.chunks(), span.begin - start, {}, &ChunkRef::last_time);
    uint64_t bytes = chunk == trace.chunks().begin() ? 0 : std::prev(chunk)->total.last;
    uint64_t before = bytes;
    for (; chunk != trace.chunks().end() && start + chunk->first_time < span.end; ++chunk) {
        const auto rows = trace.rows(*chunk);
        for (const Row& row : *rows) {
            if (start + row.time >= span.end) break;
            if (row.kind != RowKind::kNote && catalog[catalog[row.block.site].heap].counts_in_totals()) {
                bytes += ends_block(row.kind) ? -row.block.size : row.block.size;
            }
            if (start + row.time < span.begin) {
                before = bytes;
            } else if (completes_event(row.kind)) {
                changes.push_back({start + row.time, image, bytes});
            }
        }
    }
    return before;
}

}  // namespace

CombinedPeak combined_peak(const ProcessFamily& family, const Progress& progress) {
    constexpr size_t kMostOpen = 64;
    std::vector<Span> spans = spans_of(family);
    std::ranges::stable_sort(spans, std::greater{}, &Span::bound);
    std::map<size_t, Trace> open;
    CombinedPeak best;
    for (size_t done = 0; done < spans.size() && spans[done].bound > best.bytes; ++done) {
        const Span& span = spans[done];
        std::map<size_t, uint64_t> held;
        std::vector<Change> changes;
        uint64_t sum = 0;
        for (size_t index = 0; index < family.images.size(); ++index) {
            const ProcessImage& image = family.images[index];
            if (image.process.start_ticks > span.begin || image.end_ticks < span.begin) continue;
            if (open.size() == kMostOpen) open.clear();
            sum += held[index] =
                list_changes(open.try_emplace(index, image.path).first->second, index, span, changes);
        }
        std::ranges::stable_sort(changes, {}, &Change::time);

        std::map<size_t, uint64_t> now = held;
        CombinedPeak peak{sum, span.begin};
        size_t applied = 0;
        for (size_t at = 0; at < changes.size(); ++at) {
            sum += changes[at].bytes - std::exchange(now[changes[at].image], changes[at].bytes);
            if (sum <= peak.bytes) continue;
            peak = {sum, changes[at].time};
            applied = at + 1;
        }
        if (peak.bytes > best.bytes) {
            for (const Change& change : std::span(changes).first(applied)) held[change.image] = change.bytes;
            for (const auto& [image, bytes] : held) peak.running.push_back({image, bytes});
            best = std::move(peak);
        }
        report_progress(progress, done, spans.size());
    }
    std::ranges::stable_sort(best.running, std::greater{}, &CombinedPeak::Share::bytes);
    return best;
}

}  // namespace memreel
