#pragma once

#include <deque>
#include <vector>

#include "base/file.hpp"
#include "model/range_map.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::collector {

// A shared mapping of part of a file.
class Mapping {
public:
    Mapping(int descriptor, size_t offset, size_t bytes);
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping();

    void* address() const { return address_; }

private:
    void* address_;
    size_t bytes_;
};

// The collector's side of the memory that it shares with one process image.
class SharedRings {
public:
    SharedRings(uint64_t image, const ring::Options& options);
    SharedRings(const SharedRings&) = delete;
    SharedRings& operator=(const SharedRings&) = delete;

    int descriptor() const { return memory_.get(); }
    ring::Control& control() const { return *static_cast<ring::Control*>(control_.address()); }
    const ring::Geometry& geometry() const { return geometry_; }
    // Maps the next ring.
    ring::RingHeader& map_ring();
    // The memory that the recorder has besides its library and the rings.
    std::vector<Range> private_areas() const;

    // Makes the calling thread the one whose death the recorder notices. That thread must end
    // with the recording of this image.
    void claim();
    // Tells the recorder to let the program run alone, and gives the rings' memory back.
    void stop();

    // Call before looking at the rings; sleep() then returns at once if anything has rung since.
    void silence_doorbell() const { control().doorbell = ring::Doorbell::kQuiet; }
    void sleep(int milliseconds) const;
    // From any thread.
    void ring_doorbell() const;

    // See ring::PeakWatch.
    void watch_for_peak(uint32_t limit, uint32_t usual_block) const;
    bool peak_is_waiting() const { return control().peak.limit == ring::PeakWatch::kAsked; }
    void release_peak_waiters() const;
    // Lets go of the threads that wait for a last sample, up to this request.
    void let_end(uint32_t request) const;

private:
    ring::Geometry geometry_;  // the program could change the shared copy
    Descriptor memory_;
    Mapping control_;
    std::deque<Mapping> rings_;
};

void wake_futex(void* word);

}  // namespace memreel::collector
