// Finds the combined peak without replaying every trace. The starts and ends of all images' chunks cut time
// into spans. In a span, no image holds more than the highest level of its current chunk, so the sum of those
// is an upper bound. The spans are replayed highest bound first, until no bound beats the best found.

#include <map>

#include "query/processes/processes.hpp"

namespace memreel::query {
namespace {

// From `time` on, an image holds at most `most` bytes. Between two chunks it holds exactly that many.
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

bool is_counted(const Catalog& catalog, HeapId heap, const std::string& name) {
    return name.empty() ? catalog[heap].counts_in_totals() : catalog.name_of(heap) == name;
}

// What is kept of each chunk, so that an image which is idle in a span need not be opened for it.
// Its times are on the recording's clock.
struct ChunkLevel {
    Ticks first_time;
    Ticks last_time;
    Step first_step;
    Step end_step;
    store::Level level;  // of the chosen heaps
};

std::vector<ChunkLevel> chunk_levels(const ProcessImage& image, const std::string& name) {
    const store::Trace trace(image.open());
    const Ticks start = image.process.start_ticks;
    std::vector<ChunkLevel> levels;
    for (const store::ChunkRef& chunk : trace.chunks()) {
        // A trace that is being recorded may have grown since its family was listed.
        if (start + chunk.last_time > image.end_ticks) break;
        store::Level level = chunk.total;
        if (!name.empty()) {
            const uint64_t before = levels.empty() ? 0 : levels.back().level.last;
            level = {.last = before, .most = before};
            for (const store::HeapLevel& heap : trace.detail(chunk).heaps) {
                if (is_counted(trace.catalog(), heap.heap, name)) level = heap.level;
            }
        }
        levels.push_back(
            {start + chunk.first_time, start + chunk.last_time, chunk.first_step, chunk.end_step(), level});
    }
    return levels;
}

std::vector<Span> spans_of(const ProcessFamily& family, std::span<const std::vector<ChunkLevel>> levels) {
    std::vector<Edge> edges;
    for (size_t index = 0; index < family.images.size(); ++index) {
        const ProcessImage& image = family.images[index];
        const size_t first = edges.size();
        // Chunks can share a tick, which then has the highest of their bounds.
        const auto add = [&](Ticks time, uint64_t most) {
            for (; edges.size() > first && edges.back().time >= time; edges.pop_back()) {
                most = std::max(most, edges.back().most);
            }
            edges.push_back({time, index, most});
        };
        uint64_t before = 0;
        for (const ChunkLevel& chunk : levels[index]) {
            const uint64_t most = std::max(chunk.level.most, std::exchange(before, chunk.level.last));
            add(chunk.first_time, most);
            add(chunk.last_time, most);
            add(chunk.last_time + 1, chunk.level.last);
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
struct ShareChange {
    Ticks time;
    CombinedPeak::Share share;
};

// Reads the rows of any image, with a bounded number of files open.
class ChangeReader {
public:
    ChangeReader(const ProcessFamily& family, const std::string& heap) : family_(family), heap_(heap) {}

    // Adds the image's changes in the span to `changes`, and returns its share just before the span.
    CombinedPeak::Share read(size_t image, std::span<const ChunkLevel> levels, Span span,
                             std::vector<ShareChange>& changes) {
        auto chunk = std::ranges::lower_bound(levels, span.begin, {}, &ChunkLevel::last_time);
        CombinedPeak::Share now{image, 0, 0};
        if (chunk != levels.begin()) now = {image, std::prev(chunk)->level.last, std::prev(chunk)->end_step};
        CombinedPeak::Share before = now;
        const Ticks start = family_.images[image].process.start_ticks;
        for (; chunk != levels.end() && chunk->first_time < span.end; ++chunk) {
            const store::Trace& trace = open(image);
            const Catalog& catalog = trace.catalog();
            const auto rows = trace.rows(trace.chunk_at(chunk->first_step));
            for (const Row& row : *rows) {
                if (start + row.time >= span.end) break;
                ++now.step;
                if (row.kind != RowKind::kNote && is_counted(catalog, catalog[row.block.site].heap, heap_)) {
                    now.bytes += ends_block(row.kind) ? -row.block.bytes() : row.block.bytes();
                }
                if (start + row.time < span.begin) {
                    before = now;
                } else if (completes_event(row.kind)) {
                    changes.push_back({start + row.time, now});
                }
            }
        }
        return before;
    }

private:
    static constexpr size_t kMaxOpen = 64;

    const store::Trace& open(size_t image) {
        if (open_.size() == kMaxOpen && !open_.contains(image)) open_.clear();
        if (const auto known = open_.find(image); known != open_.end()) return known->second;
        return open_.try_emplace(image, family_.images[image].open()).first->second;
    }

    const ProcessFamily& family_;
    const std::string& heap_;
    std::map<size_t, store::Trace> open_;
};

}  // namespace

CombinedPeak combined_peak(const ProcessFamily& family, const Progress& progress, const std::string& heap) {
    std::vector<std::vector<ChunkLevel>> levels;
    levels.reserve(family.images.size());
    for (const ProcessImage& image : family.images) levels.push_back(chunk_levels(image, heap));
    std::vector<Span> spans = spans_of(family, levels);
    std::ranges::stable_sort(spans, std::greater{}, &Span::bound);
    ChangeReader reader(family, heap);
    CombinedPeak best;
    for (size_t done = 0; done < spans.size() && spans[done].bound > best.bytes; ++done) {
        const Span& span = spans[done];
        std::map<size_t, CombinedPeak::Share> held;
        std::vector<ShareChange> changes;
        uint64_t sum = 0;
        for (size_t index = 0; index < family.images.size(); ++index) {
            const ProcessImage& image = family.images[index];
            if (image.process.start_ticks > span.begin || image.end_ticks < span.begin) continue;
            held[index] = reader.read(index, levels[index], span, changes);
            sum += held[index].bytes;
        }
        std::ranges::stable_sort(changes, {}, &ShareChange::time);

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
            for (const ShareChange& change : std::span(changes).first(applied))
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
