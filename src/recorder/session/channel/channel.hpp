#pragma once

#include "recorder/session/channel/arena.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::recorder {

// The recorder's side of the memory that it shares with the collector. ring/shared_memory.hpp explains the
// protocols. Zeroed is closed.
class Channel {
public:
    // `mapped` is the start of the image's file. `on_close` runs in close(), perhaps in a signal handler.
    void open(Arena::Chunk mapped, ring::Bell& bell, void (*on_close)());
    // Tells the collector to read no record that is made from now on. Only the first reason counts.
    void close(ring::Departure departure);
    // In a forked child, which must not close its parent's channel.
    void forget();

    bool is_open() const { return is_open_; }
    bool collector_listens() const {
        return bell_->collector_lives() && !control_->stopped.load(std::memory_order_relaxed);
    }
    void ring_doorbell() const;

    ring::Control& control() const { return *control_; }
    const ring::Bell& bell() const { return *bell_; }
    Arena& memory() { return memory_; }

    // Tells the collector of a ring that is ready. Only one thread at a time may call it.
    void add_ring(ring::RingHeader& header, uint64_t offset);
    // Only the first few busy threads get a buffer of the largest size.
    bool claim_largest_buffer() { return largest_buffers_++ < kMaxLargestBuffers; }

private:
    static constexpr uint64_t kMaxLargestBuffers = 8;

    ring::Control* control_ = nullptr;
    ring::Bell* bell_ = nullptr;
    void (*on_close_)() = nullptr;
    std::atomic<bool> is_open_;
    std::atomic<bool> is_closing_;
    std::atomic<uint64_t> largest_buffers_;
    uint64_t* link_to_next_ring_ = nullptr;
    Arena memory_;
};

}  // namespace memreel::recorder
