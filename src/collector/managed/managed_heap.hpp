#pragma once

#include <vector>

#include "ingest/ingest.hpp"
#include "ring/managed.hpp"

namespace memreel::collector {

// The heap of a garbage collector that says what it moves and what survives, but not what dies.
// Objects are addresses that may have ring::kYoung set.
class ManagedHeap {
public:
    ManagedHeap(ingest::Ingest& ingest, bool reports_deaths);

    HeapId id() const { return heap_.id(); }

    void allocate(uint64_t object, uint64_t size, SiteId site);
    void move(uint64_t from, uint64_t to);
    void survive(uint64_t object) { survivors_.push_back(object); }
    // Ends the objects that the survey would have found. Returns how many survivors were never allocated.
    uint64_t collect(uint64_t generation, ring::Survey survey, StackId stack);

private:
    void finish_moves();

    ingest::Ingest& ingest_;
    ingest::LiveHeap& heap_;
    bool reports_deaths_;
    std::vector<uint64_t> young_;  // every address in the nursery that may be live
    std::vector<uint64_t> survivors_;
    std::vector<std::pair<uint64_t, uint64_t>> early_moves_;
};

}  // namespace memreel::collector
