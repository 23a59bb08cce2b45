#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "query/seek/progress.hpp"

namespace memreel::server {

// Bounds how many questions are worked on at once, and so the memory that they take. The others wait their
// turn in order.
class WorkSlots {
public:
    explicit WorkSlots(size_t count) : free_(count) {}

    // Holds one slot for as long as it lives.
    class Turn {
    public:
        // Throws Cancelled if the client goes away while it waits.
        Turn(WorkSlots& slots, const query::Progress& progress);
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;
        ~Turn();

    private:
        WorkSlots& slots_;
    };

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    size_t free_;
    std::list<const Turn*> waiting_;
};

}  // namespace memreel::server
