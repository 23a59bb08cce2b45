#pragma once

#include <array>
#include <span>
#include <vector>

#include "collector/residency/resident_areas.hpp"
#include "collector/rings/clock.hpp"
#include "collector/rings/ring_merger.hpp"
#include "collector/translate/thread_state.hpp"

namespace memreel::collector {

// Translates the records of malloc, free and realloc.
//
// A free is published before the real call and an allocation after it, so an address's next owner always has
// the later ticket. realloc frees and allocates in one call, so its one result can come too late:
//
//   thread 1   intent(A)   realloc gives up A ..................... result(A -> B)
//   thread 2                            malloc gets A, publishes
//   tickets    1                                       2            3
//
// At ticket 2, A is still live and thread 1 has an intent on it, which proves the race. The result is then
// fetched from thread 1's ring, applied ahead of its turn, and skipped when its turn comes. If it does not
// appear in time, as when thread 1 was stopped or killed, A is ended alone, and B later is a new block.
class MallocTranslator {
public:
    MallocTranslator(ingest::Ingest& ingest, const RingMerger& merger, const Clock& clock,
                     std::vector<ThreadState>& threads, Landmarks& landmarks, bool is_forked);

    ingest::LiveHeap& heap() { return heap_; }

    // Translates the records up to the first that is not a plain malloc or free, or that needs more than a
    // look at a cache. Returns their number.
    size_t translate_plain(std::span<const RecordView> records);

    void allocate(const RecordView& record, ThreadState& thread) {
        const uint64_t address = record[0];
        if (is_being_reallocated(address)) [[unlikely]] {
            settle_race_for(address, record);
        }
        if (thread.malloc_window != address / kArenaWindow) [[unlikely]] {
            note_window(record, thread);
        }
        ingest_.allocate(heap_, address, record[1], site_of(record, thread));
    }
    void free(const RecordView& record, ThreadState& thread) {
        ingest_.free(heap_, record[0], thread.stack(record.stack()));
    }
    void begin_reallocation(const RecordView& intent, ThreadState& thread);
    void finish_reallocation(const RecordView& result, ThreadState& thread);

    ingest::LiveHeap& heap() const { return heap_; }

private:
    SiteId site_of(const RecordView& record, ThreadState& thread) {
        return thread.site(record.stack(), heap_.id(), ingest_.definitions());
    }
    size_t slot_of(uint64_t address) const { return address / 16 % pending_.size(); }
    // It may err on the side of true.
    bool is_being_reallocated(uint64_t address) const { return pending_[slot_of(address)] != 0; }
    void end_intent(const Reallocation& reallocation);
    void note_window(const RecordView& record, ThreadState& thread);
    void settle_race_for(uint64_t address, const RecordView& next_owner);

    ingest::Ingest& ingest_;
    const RingMerger& merger_;
    const Clock& clock_;
    std::vector<ThreadState>& threads_;
    Landmarks& landmarks_;
    ingest::LiveHeap& heap_;
    // How many intents are open, by a few bits of their address. With threads, some nearly always is.
    std::array<uint32_t, 1024> pending_{};
};

}  // namespace memreel::collector
