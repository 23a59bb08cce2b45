#include "server/work_slots.hpp"

#include <absl/cleanup/cleanup.h>

#include <chrono>

namespace memreel::server {

WorkSlots::Turn::Turn(WorkSlots& slots, const query::Progress& progress) : slots_(slots) {
    constexpr std::chrono::milliseconds kLookAtClientEvery(100);
    std::unique_lock lock(slots_.mutex_);
    slots_.waiting_.push_back(this);
    const absl::Cleanup leave_queue = [&] {
        slots_.waiting_.remove(this);
        slots_.changed_.notify_all();
    };
    while (slots_.free_ == 0 || slots_.waiting_.front() != this) {
        slots_.changed_.wait_for(lock, kLookAtClientEvery);
        query::report_progress(progress, 0, 1);
    }
    --slots_.free_;
}

WorkSlots::Turn::~Turn() {
    const std::lock_guard lock(slots_.mutex_);
    ++slots_.free_;
    slots_.changed_.notify_all();
}

}  // namespace memreel::server
