#include "query/address/address_history.hpp"

#include <absl/container/btree_map.h>

#include <algorithm>

#include "query/seek/chunk_filter.hpp"
#include "query/seek/parameters.hpp"
#include "query/summary/coverage.hpp"
#include "query/tree/block_selection.hpp"
#include "store/read_ahead.hpp"

namespace memreel::query {
namespace {

bool arrives(const Row& row, const Catalog& catalog, const BlockFilter& filter) {
    return touches(row.block, filter.addresses) && begins_block(row.kind) &&
           row.block.placed >= filter.since && row.block.placed < filter.until &&
           filter.heaps.contains(catalog[row.block.site].heap);
}

// Reads only the chunks that can matter: first those that touch the addresses, to collect blocks, and after
// that those in which a collected block ends.
class HistoryScan {
public:
    HistoryScan(const store::Trace& trace, const BlockFilter& filter, size_t most)
        : trace_(trace), catalog_(trace.catalog()), filter_(filter), most_(most), notes_(trace) {}

    AddressHistory run(const Progress& progress) {
        const Step end = end_of(trace_).step;
        for (const store::ChunkRef& chunk : trace_.chunks()) {
            if (chunk.end_step() <= filter_.since) continue;
            const bool collecting = !history_.more_since && chunk.first_step < filter_.until;
            if (chunk.first_step >= end || (!collecting && open_.empty() && ending_.empty())) break;
            const bool needed = !ending_.empty() ||
                                (may_touch(trace_, chunk, filter_) && (collecting || ends_open_block(chunk)));
            if (needed) read(chunk, end);
            report_progress(progress, chunk.end_step(), trace_.steps());
        }
        date_moved_blocks(progress);
        return std::move(history_);
    }

private:
    bool ends_open_block(const store::ChunkRef& chunk) const {
        if (chunk.deaths == 0 || chunk.oldest_death > open_.rbegin()->first) return false;
        return std::ranges::any_of(trace_.deaths(chunk), [&](const Block& block) {
            return touches(block, filter_.addresses) && open_.contains(block.placed);
        });
    }

    void read(const store::ChunkRef& chunk, Step end) {
        const auto rows = reader_.rows(chunk);
        uint64_t event = chunk.first_event + 1;
        for (Step step = chunk.first_step; step < std::min(end, chunk.end_step()); ++step) {
            const Row& row = (*rows)[step - chunk.first_step];
            if (touches(row.block, filter_.addresses)) follow(row, {event, row.time, row.thread});
            if (!completes_event(row.kind)) continue;
            if (!ending_.empty()) name_cause(row, step);
            ++event;
        }
    }

    void follow(const Row& row, const Stamp& stamp) {
        std::vector<BlockLifetime>& lifetimes = history_.lifetimes;
        if (ends_block(row.kind)) {
            const auto open = open_.extract(row.block.placed);
            if (open.empty()) return;
            lifetimes[open.mapped()].end = {stamp, {}, row.stack};
            ending_.push_back(open.mapped());
        } else if (history_.more_since || !arrives(row, catalog_, filter_)) {
            return;
        } else if (lifetimes.size() == most_) {
            history_.more_since = row.block.placed;
        } else {
            open_.emplace(row.block.placed, lifetimes.size());
            lifetimes.push_back({row.block, stamp, stamp});
        }
    }

    void name_cause(const Row& row, Step step) {
        const NoteKind note = row.kind == RowKind::kNote ? notes_.at(step).kind : NoteKind{};
        for (const size_t index : ending_) history_.lifetimes[index].end->cause = name_of(row.kind, note);
        ending_.clear();
    }

    void date_moved_blocks(const Progress& progress) {
        std::vector<BlockLifetime*> moved;
        std::vector<Step> births;
        for (BlockLifetime& lifetime : history_.lifetimes) {
            if (lifetime.block.birth == lifetime.block.placed) continue;
            moved.push_back(&lifetime);
            births.push_back(lifetime.block.birth);
        }
        const std::vector<Stamp> stamps = stamps_of(trace_, births, progress);
        for (size_t index = 0; index < moved.size(); ++index) moved[index]->allocated = stamps[index];
    }

    const store::Trace& trace_;
    const Catalog& catalog_;
    const BlockFilter& filter_;
    size_t most_;
    NoteFinder notes_;
    store::ReadAhead reader_{trace_};
    AddressHistory history_;
    absl::btree_map<Step, size_t> open_;  // by `placed`, the lifetimes that have not ended
    std::vector<size_t> ending_;          // those ended by an event whose last row is still to come
};

BlockFilter filter_of_history(const store::Trace& trace, const HistoryQuestion& question) {
    BlockFilter filter =
        allocated_between(trace, heap_parameter(trace, question.heap), question.since, question.until);
    filter.addresses = question.addresses;
    return filter;
}

}  // namespace

AddressHistory address_history(const store::Trace& trace, const BlockFilter& filter, size_t most,
                               const Progress& progress) {
    require_every_block(trace, "the history of an address");
    return HistoryScan(trace, filter, most).run(progress);
}

Step start_of_last_lifetimes(const store::Trace& trace, const BlockFilter& filter, size_t count,
                             const Progress& progress) {
    const Catalog& catalog = trace.catalog();
    const Step end = std::min(filter.until, end_of(trace).step);
    if (count == 0) return end;
    for (size_t index = trace.chunks().size(); index-- > 0;) {
        const store::ChunkRef& chunk = trace.chunks()[index];
        if (chunk.end_step() <= filter.since) break;
        if (chunk.first_step >= end || !may_touch(trace, chunk, filter)) continue;
        const auto rows = trace.rows(chunk);
        for (size_t at = rows->size(); at-- > 0;) {
            const Row& row = (*rows)[at];
            if (arrives(row, catalog, filter) && row.block.placed < end && --count == 0)
                return row.block.placed;
        }
        report_progress(progress, end - chunk.first_step, end);
    }
    return filter.since;
}

AddressHistory history_of(const store::Trace& trace, const HistoryQuestion& question,
                          const Progress& progress) {
    BlockFilter filter = filter_of_history(trace, question);
    if (question.before) filter.until = std::min(filter.until, *question.before);
    if (question.page) {
        filter.since = *question.page;
    } else if (question.last) {
        filter.since = start_of_last_lifetimes(trace, filter, *question.last, progress);
    }
    return address_history(trace, filter, question.limit, progress);
}

std::optional<uint64_t> count_history(const store::Trace& trace, const HistoryQuestion& question,
                                      size_t most_chunks, const Progress& progress) {
    BlockFilter filter = filter_of_history(trace, question);
    filter.until = std::min(filter.until, end_of(trace).step);
    std::vector<const store::ChunkRef*> chunks;
    for (const store::ChunkRef& chunk : trace.chunks()) {
        if (chunk.end_step() > filter.since && chunk.first_step < filter.until &&
            may_touch(trace, chunk, filter))
            chunks.push_back(&chunk);
    }
    if (chunks.size() > most_chunks) return std::nullopt;
    const Catalog& catalog = trace.catalog();
    uint64_t count = 0;
    for (size_t index = 0; index < chunks.size(); ++index) {
        const auto rows = trace.rows(*chunks[index]);
        for (const Row& row : *rows) count += arrives(row, catalog, filter) ? 1 : 0;
        report_progress(progress, index, chunks.size());
    }
    return count;
}

}  // namespace memreel::query
