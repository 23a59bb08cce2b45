#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>

#include "collector/translate/fork_point.hpp"

namespace memreel::collector {

// Carries fork points from the thread that collects a parent to those that collect its children.
class ForkPoints {
public:
    void publish(uint64_t serial, ForkPoint point) {
        const std::lock_guard lock(mutex_);
        points_[serial] = std::move(point);
        latest_ = std::max(latest_, serial);
        // Those of forks that failed are never taken.
        if (points_.size() > kMaxUntaken) points_.erase(points_.begin());
        changed_.notify_all();
    }

    // No more will be published.
    void close() {
        const std::lock_guard lock(mutex_);
        closed_ = true;
        changed_.notify_all();
    }

    // Waits until the parent's records have been read up to the fork. Empty if there is no such fork.
    ForkPoint take(uint64_t serial) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] {
            return closed_ || serial == 0 || points_.contains(serial) || latest_ >= serial + kMaxUntaken;
        });
        auto found = points_.extract(serial);
        return found ? std::move(found.mapped()) : ForkPoint{};
    }

private:
    static constexpr size_t kMaxUntaken = 4096;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::map<uint64_t, ForkPoint> points_;
    uint64_t latest_ = 0;
    bool closed_ = false;
};

}  // namespace memreel::collector
