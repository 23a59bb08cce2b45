#include "recorder/session/channel/channel.hpp"

namespace memreel::recorder {

void Channel::open(Arena::Chunk mapped, ring::Bell& bell, void (*on_close)()) {
    control_ = reinterpret_cast<ring::Control*>(mapped.data());
    bell_ = &bell;
    on_close_ = on_close;
    largest_buffers_ = 0;
    link_to_next_ring_ = &control_->first_ring;
    memory_.open_shared(mapped, control_->usable_bytes);
    is_closing_ = false;
    is_open_ = true;
}

void Channel::close(ring::Departure departure) {
    // Read while all threads still record, so no record below it depends on a call that was not recorded.
    const ring::Word ticket = control_->ticket;
    if (!is_closing_.exchange(true) && departure != ring::Departure::kCollectorGone) {
        control_->last_ticket = ticket;
        control_->departure = departure;
        ring_doorbell();
    }
    is_open_ = false;
    on_close_();
}

void Channel::forget() {
    is_open_ = false;
    memory_.forget();
}

void Channel::ring_doorbell() const {
    if (bell_->ring_for(*control_)) system_call(SYS_futex, &bell_->count, FUTEX_WAKE, 1);
}

void Channel::add_ring(ring::RingHeader& header, uint64_t offset) {
    *link_to_next_ring_ = offset;
    link_to_next_ring_ = &header.next_ring;
    // Pairs with the acquire in SharedRings::start_round.
    control_->rings.fetch_add(1, std::memory_order_release);
}

}  // namespace memreel::recorder
