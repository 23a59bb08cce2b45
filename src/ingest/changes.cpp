// The part of Ingest that turns batches of allocations, frees and reallocations into rows.

#include "ingest/ingest.hpp"
#include "ingest/table/live_table.hpp"

namespace memreel::ingest {
namespace {

// On one thread, a batch and its rows should stay in the second-level cache. Several threads need a larger
// one, as it takes tens of microseconds to wake them.
constexpr size_t kFirstBatch = 64;
constexpr size_t kBatchAlone = 1024;
constexpr size_t kBatchOnThreads = 32768;
constexpr size_t kMaxTableThreads = 8;

}  // namespace

// Half of the processors, as the program and the encoders need the others. Threads are of no use to a source
// whose events often contradict the table, such as a forked child's frees of inherited blocks.
size_t Ingest::table_threads() const {
    if (writer_.next_step() < calm_from_) return 1;
    return std::clamp<size_t>(writer_.processors_to_use() / 2, 1, kMaxTableThreads);
}

void Ingest::begin_batch() {
    const bool was_full = batch_size_ + 1 >= batch_.size();
    prepare_event();
    const size_t most = table_threads() > 1 ? kBatchOnThreads : kBatchAlone;
    // One change is kept spare, for the second of a reallocation.
    if (was_full && batch_.size() <= most)
        batch_.resize(std::clamp(4 * batch_.size(), kFirstBatch, most) + 1);
    batch_limit_ = std::min({most, batch_.size() - 1, writer_.room(), next_slice_ - writer_.next_step()});
}

void Ingest::apply_batch() {
    std::span<const Change> changes(batch_.data(), std::exchange(batch_size_, 0));
    const size_t count = changes.size();
    if (const size_t threads = std::min(table_threads(), count / tuning_.smallest_share); threads > 1) {
        const size_t applied =
            table_->apply_on_threads(changes, writer_.free_rows(), writer_.next_step(), threads);
        add_rows(changes.first(applied));
        changes = changes.subspan(applied);
    }
    while (!changes.empty()) {
        size_t part = std::min(changes.size(), kBatchAlone);
        if (changes[part - 1].kind == RowKind::kRelease) ++part;
        apply_alone(changes.first(part));
        changes = changes.subspan(part);
    }
    table_->tidy(count);
}

void Ingest::apply_alone(std::span<const Change> changes) {
    table_->locate(changes);
    for (size_t next = 0; next < changes.size();) {
        const size_t applied = table_->apply(changes, next, writer_.free_rows(), writer_.next_step());
        add_rows(changes.subspan(next, applied));
        next += applied;
        if (next != changes.size()) next += settle_conflict(changes.subspan(next));
    }
}

// The table has filled in the rows of these changes.
void Ingest::add_rows(std::span<const Change> changes) {
    const Catalog& catalog = definitions().catalog();
    while (!changes.empty()) {
        size_t run = changes.size();
        if (has_mixed_heaps_) {
            for (run = 1; run < changes.size() && changes[run].heap == changes[0].heap;) ++run;
        }
        writer_.add_rows(run, catalog[writer_.free_rows()->block.site].heap);
        changes = changes.subspan(run);
    }
}

// The first event contradicts the table. This makes no more rows than it has changes, and returns their
// number.
size_t Ingest::settle_conflict(std::span<const Change> changes) {
    const Change& change = changes[0];
    LiveHeap& heap = heaps_.at(change.heap);
    calm_from_ = writer_.next_step() + 16 * tuning_.smallest_share;
    writer_.stamp(change.time, change.thread);
    const auto write_anomaly = [&](AnomalyKind kind, StackId stack, uint64_t address, uint64_t size) {
        writer_.note({NoteKind::kAnomaly, heap.id_, stack, address, size, index_of(kind)});
    };
    const auto write_inherited_free = [&](StackId stack) {
        if (tracks_inherited_) ended_inherited_.emplace(heap.id_, change.address);
        writer_.note({NoteKind::kInheritedFree, heap.id_, kept(stack), change.address});
    };

    if (change.kind == RowKind::kFree) {
        if (heap.inherits_) {
            write_inherited_free(static_cast<StackId>(change.id));
        } else if (!heap.ignores_unknown_frees_) {
            write_anomaly(AnomalyKind::kFreeUnknown, static_cast<StackId>(change.id), change.address, 0);
        }
        return 1;
    }
    const bool reallocates = change.kind == RowKind::kRelease;
    const Change& result = changes[reallocates ? 1 : 0];
    const auto site = static_cast<SiteId>(result.id);
    if (table_->contains(heap.instance_, result.address)) {
        write_anomaly(AnomalyKind::kAllocateLive, stack_of(site), result.address, result.size);
    } else if (heap.inherits_) {
        write_inherited_free(stack_of(site));
        const Step step = writer_.begin(RowKind::kAllocate, heap.id_, result.address, result.size, site);
        table_->insert(heap.instance_, {result.address, result.size, step, step, site});
    } else {
        write_anomaly(AnomalyKind::kReallocateUnknown, stack_of(site), change.address, result.size);
    }
    return reallocates ? 2 : 1;
}

}  // namespace memreel::ingest
