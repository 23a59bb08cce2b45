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

// Nearly every event passes here, on the one thread that must see them all. No branch depends on whether a
// record allocates or frees, which a processor often cannot foresee.
size_t MallocTranslator::translate_plain(std::span<const RecordView> records) {
    static_assert(index_of(ring::Kind::kMalloc) == 0 && index_of(ring::Kind::kFree) == 1);
    const std::span<ingest::Change> room = ingest_.room_for_changes(heap_);
    const Clock clock = clock_;
    const ThreadState* const threads = threads_.data();
    const HeapId heap = heap_.id();
    const uint64_t instance = heap_.instance();
    Ticks time = ingest_.time();
    ingest::Change* change = room.data();
    for (const RecordView& record : records.first(std::min(records.size(), room.size()))) {
        const size_t frees = index_of(record.kind);
        if (frees > 1 || record.fields() + frees < 2) break;
        const ring::Word second = record.clock();
        const uint64_t address = record.words[ring::kHeaderWords];
        const ThreadState& thread = threads[record.ring];
        const std::optional<uint32_t> id = thread.cached_id(ring::stack_of(second), heap, frees == 0);
        const uint64_t surprise =
            (thread.malloc_window ^ address / kArenaWindow) | pending_[slot_of(address)];
        if (!id || (surprise & (frees - 1)) != 0) break;
        time = std::max(time, clock.time_of(second));
        // A free has no size, and gets its address instead.
        *change++ = {address,  record.words[ring::kHeaderWords + 1 - frees],          time, thread.id(), *id,
                     instance, static_cast<RowKind>(frees * index_of(RowKind::kFree))};
    }
    const auto count = static_cast<size_t>(change - room.data());
    ingest_.add_changes(count);
    return count;
}

void MallocTranslator::begin_reallocation(const RecordView& intent, ThreadState& thread) {
    end_intent(thread.reallocation);
    thread.reallocation = {Reallocation::State::kPending, intent[0], intent};
    ++pending_[slot_of(thread.reallocation.old_address)];
}

void MallocTranslator::end_intent(const Reallocation& reallocation) {
    if (reallocation.state == Reallocation::State::kPending) --pending_[slot_of(reallocation.old_address)];
}

void MallocTranslator::note_window(const RecordView& record, ThreadState& thread) {
    if (record[1] >= kMaxArenaProofBytes) return;
    thread.malloc_window = record[0] / kArenaWindow;
    landmarks_.malloc_windows.insert(thread.malloc_window);
}

void MallocTranslator::finish_reallocation(const RecordView& result, ThreadState& thread) {
    using State = Reallocation::State;
    end_intent(thread.reallocation);
    const State state = std::exchange(thread.reallocation.state, State::kNone);
    if (state == State::kApplied) return;
    const uint64_t address = result[1];
    const uint64_t size = result[2];
    if (address == 0) {
        if (size == 0 && state != State::kOldBlockEnded) free(result, thread);
        return;
    }
    if (is_being_reallocated(address)) settle_race_for(address, result);
    if (state == State::kOldBlockEnded) {
        ingest_.allocate(heap_, address, size, site_of(result, thread));
    } else {
        ingest_.reallocate(heap_, result[0], address, size, site_of(result, thread));
    }
}

void MallocTranslator::settle_race_for(uint64_t address, const RecordView& next_owner) {
    const auto racer = std::ranges::find_if(threads_, [&](const ThreadState& thread) {
        return thread.reallocation.state == Reallocation::State::kPending &&
               thread.reallocation.old_address == address;
    });
    if (racer == threads_.end() || !heap_.is_live(address)) return;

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
        end_intent(racer->reallocation);
        racer->reallocation.state = Reallocation::State::kOldBlockEnded;
    }
}

}  // namespace memreel::collector
