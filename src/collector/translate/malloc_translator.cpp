#include "collector/translate/malloc_translator.hpp"

#include <algorithm>
#include <thread>

namespace memreel::collector {
namespace {

// How long a thread may take to come out of realloc, before its block is ended without it.
constexpr auto kReallocTimeout = std::chrono::milliseconds(250);
// A larger block may have a mapping of its own, and so does not show that there is an arena around it.
constexpr uint64_t kMaxArenaProofBytes = 32 << 20;

}  // namespace

MallocTranslator::MallocTranslator(ingest::Ingest& ingest, const RingMerger& merger, const Clock& clock,
                                   std::vector<ThreadState>& threads, Landmarks& landmarks, bool is_forked)
    : ingest_(ingest),
      merger_(merger),
      clock_(clock),
      threads_(threads),
      landmarks_(landmarks),
      heap_(ingest.open_heap("malloc", HeapKind::kMalloc)) {
    if (is_forked) heap_.inherit();
}

void MallocTranslator::prefetch(std::span<const RecordView> records) {
    std::array<uint64_t, ingest::LiveTable::kMaxPrefetched> addresses;
    size_t count = 0;
    // A page that one of the last few records was on is in the cache already.
    for (const RecordView& record : records) {
        const uint64_t address = addresses[count] = record.words[ring::kHeaderWords];
        const uint64_t page = address / kMinPageSize;
        count += std::exchange(recent_pages_[page % recent_pages_.size()], page) != page ? 1 : 0;
        threads_[record.ring].prefetch(record.stack());
    }
    heap_.prefetch(std::span(addresses).first(count));
}

void MallocTranslator::note_window(const RecordView& record, ThreadState& thread) {
    if (record[1] >= kMaxArenaProofBytes) return;
    thread.malloc_window = record[0] / kArenaWindow;
    landmarks_.malloc_windows.insert(thread.malloc_window);
}

void MallocTranslator::finish_reallocation(const RecordView& result, ThreadState& thread) {
    using State = Reallocation::State;
    const State state = std::exchange(thread.reallocation.state, State::kNone);
    if (state == State::kApplied) return;
    if (state == State::kPending) --pending_reallocations_;
    const uint64_t address = result[1];
    const uint64_t size = result[2];
    if (address == 0) {
        if (size == 0 && state != State::kOldBlockEnded) free(result, thread);
        return;
    }
    if (pending_reallocations_ != 0) settle_race_for(address, result);
    if (state == State::kOldBlockEnded) {
        ingest_.allocate(heap_, address, size, site_of(result, thread));
    } else {
        ingest_.reallocate(heap_, result[0], address, size, site_of(result, thread));
    }
}

void MallocTranslator::settle_race_for(uint64_t address, const RecordView& next_owner) {
    if (!heap_.is_live(address)) return;
    const auto racer = std::ranges::find_if(threads_, [&](const ThreadState& thread) {
        return thread.reallocation.state == Reallocation::State::kPending &&
               thread.reallocation.old_address == address;
    });
    if (racer == threads_.end()) return;

    const auto deadline = std::chrono::steady_clock::now() + kReallocTimeout;
    std::optional<RecordView> result;
    while (!(result = merger_.find_after(racer->reallocation.intent, ring::Kind::kRealloc)) &&
           std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    if (result) {
        const Ticks time = clock_.time_of(next_owner.clock());
        ingest_.at(time, racer->id());
        finish_reallocation(*result, *racer);
        racer->reallocation.state = Reallocation::State::kApplied;
        ingest_.at(time, threads_[next_owner.ring].id());
    } else {
        ingest_.release(heap_, address);
        racer->reallocation.state = Reallocation::State::kOldBlockEnded;
        --pending_reallocations_;
    }
}

}  // namespace memreel::collector
