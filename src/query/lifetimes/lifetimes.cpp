#include "query/lifetimes/lifetimes.hpp"

#include <absl/container/flat_hash_map.h>

#include "base/parallel.hpp"
#include "query/lifetimes/lifetime_counter.hpp"
#include "query/seek/moment.hpp"

// The trace is cut into runs of chunks, which are counted on all processors at once. One thread adds up the
// results in order, and follows the chains of reallocations through them.
//
// A cut may fall inside an event, such as between the two rows of a reallocation. So each run leaves out a
// few rows at either end, and the thread that adds up counts the rows from both sides of a cut together.
//
//   ... run ][ head | counted by the run's own thread | tail ][ head | ...

namespace memreel::query {
namespace {

constexpr Step kMaxRunRows = 1 << 21;
// With this many runs for each processor, none waits long for the last.
constexpr Step kRunsPerProcessor = 4;

using Chunks = std::span<const store::ChunkRef>;

struct CountedRun {
    std::vector<Row> head;
    PartialLifetimes middle;
    std::vector<Row> tail;  // empty only if all rows are in the head
};

std::vector<Chunks> cut_into_runs(Chunks chunks, Step end) {
    const Step rows = std::min(kMaxRunRows, end / (kRunsPerProcessor * usable_processors()));
    std::vector<Chunks> runs;
    while (!chunks.empty() && chunks.front().first_step < end) {
        const auto stop =
            std::ranges::lower_bound(chunks.subspan(1), std::min(end, chunks.front().first_step + rows), {},
                                     &store::ChunkRef::first_step);
        chunks = chunks.subspan(runs.emplace_back(chunks.begin(), stop).size());
    }
    return runs;
}

CountedRun count_run(const store::Trace& trace, const LifetimeRules& rules, Chunks chunks, Step end) {
    CountedRun run;
    LifetimeCounter counter(trace, rules);
    for (const store::ChunkRef& chunk : chunks) {
        const auto decoded = trace.rows(chunk);
        const std::span<const Row> rows =
            std::span(*decoded).first(std::min(chunk.rows, end - chunk.first_step));
        counter.enter(chunk, rows);
        const auto first = std::ranges::find_if_not(rows, LifetimeCounter::is_sequel);
        std::vector<Row>& before = run.tail.empty() ? run.head : run.tail;
        before.insert(before.end(), rows.begin(), first);
        if (first == rows.end()) continue;
        const auto last = std::find_if_not(rows.rbegin(), rows.rend(), LifetimeCounter::is_sequel).base() - 1;
        counter.read(run.tail);
        counter.read({first, last});
        run.tail.assign(last, rows.end());
    }
    run.middle = counter.finish();
    return run;
}

class LifetimeSum {
public:
    explicit LifetimeSum(size_t sites) : chains_by_site_(sites) { sum_.by_site.resize(sites); }

    void add(const PartialLifetimes& part) {
        const Lifetimes& figures = part.figures;
        sum_.never_ended += figures.never_ended;
        for (size_t at = 0; at < kLifetimeClasses; ++at) sum_.by_lifetime[at] += figures.by_lifetime[at];
        for (size_t at = 0; at < kSizeClasses; ++at) sum_.by_size[at] += figures.by_size[at];
        for (size_t at = 0; at < part.sites.size(); ++at)
            sum_.by_site[index_of(part.sites[at])] += figures.by_site[at];
        for (const ChainLink& link : part.links) {
            uint64_t& chains = chains_by_site_[index_of(link.from_site)];
            if (link.kind != ChainLink::Kind::kEnd) {
                follow(link);
            } else if (chains != 0) {
                chains -= chain_lengths_.erase(link.from);
            }
        }
    }

    Lifetimes take() { return std::move(sum_); }

private:
    void follow(const ChainLink& link) {
        const auto before = chain_lengths_.find(link.from);
        const uint64_t length = (before == chain_lengths_.end() ? 0 : before->second) +
                                (link.kind == ChainLink::Kind::kMove ? 0 : 1);
        if (length == 0) return;
        chain_lengths_[link.to] = length;
        ++chains_by_site_[index_of(link.to_site)];
        if (link.kind == ChainLink::Kind::kCountedReallocation)
            sum_.by_site[index_of(link.to_site)] +=
                {.chains = length == 1 ? 1U : 0U, .longest_chain = length};
    }

    Lifetimes sum_;
    absl::flat_hash_map<Step, uint64_t>
        chain_lengths_;                     // by `placed`, of live blocks that a reallocation led to
    std::vector<uint64_t> chains_by_site_;  // spares most ends the lookup
};

}  // namespace

SiteLifetimes& SiteLifetimes::operator+=(const SiteLifetimes& other) {
    allocated += other.allocated;
    short_lived += other.short_lived;
    reallocations += other.reallocations;
    copied += other.copied;
    chains += other.chains;
    longest_chain = std::max(longest_chain, other.longest_chain);
    largest_reallocation = std::max(largest_reallocation, other.largest_reallocation);
    return *this;
}

Lifetimes measure_lifetimes(const store::Trace& trace, const HeapSelection& heaps,
                            const LifetimeOptions& options, const Progress& progress) {
    const LifetimeRules rules(trace, heaps, options);
    const Step end = end_of(trace).step;
    const std::vector<Chunks> runs = cut_into_runs(trace.chunks(), end);
    OrderedTasks<CountedRun> counted(runs.size(),
                                     [&](size_t at) { return count_run(trace, rules, runs[at], end); });
    LifetimeSum sum(rules.counted_sites.size());
    LifetimeCounter cuts(trace, rules);
    for (const Chunks chunks : runs) {
        const CountedRun run = counted.next();
        cuts.read(run.head);
        if (!run.tail.empty()) {
            sum.add(cuts.finish());
            sum.add(run.middle);
            cuts.read(run.tail);
        }
        report_progress(progress, std::min(chunks.back().end_step(), end), end);
    }
    sum.add(cuts.finish());
    return sum.take();
}

}  // namespace memreel::query
