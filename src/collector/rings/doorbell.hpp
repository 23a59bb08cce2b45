#pragma once

#include <linux/futex.h>

#include "collector/rings/shared_file.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::collector {

// The collector's side of ring::Bell, which explains the protocol. Programs take the death of the thread
// that made it for the collector's, so that thread must last as long as the recording, and destroy it.
// Meanwhile the thread can use no robust mutex. All else may be called from any thread.
class Doorbell {
public:
    Doorbell();
    Doorbell(const Doorbell&) = delete;
    Doorbell& operator=(const Doorbell&) = delete;
    ~Doorbell();

    // Call before looking for work, and give the result to sleep().
    uint32_t listen() const { return bell().count; }
    // Returns at once if anything has rung since listen().
    void sleep(uint32_t heard, int milliseconds) const;
    // Wakes one sleeper, or all.
    void ring() const { wake(1); }
    void ring_all() const { wake(INT32_MAX); }

    ring::Bell& bell() const { return *static_cast<ring::Bell*>(file_.first_page()); }
    void send(int connection) const { file_.send(connection); }

private:
    void wake(int sleepers) const;

    SharedFile file_{ring::page_bytes()};
    // The kernel follows these when the thread dies. They are private, so the program cannot misdirect it.
    robust_list_head robust_head_{};
    robust_list robust_entry_{};
    robust_list_head* earlier_head_ = nullptr;
};

}  // namespace memreel::collector
