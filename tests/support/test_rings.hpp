#pragma once

#include <deque>

#include "collector/rings/shared_rings.hpp"
#include "recorder/session/channel/ring_writer.hpp"

namespace memreel::test {

// Both ends of an image's shared memory in one process. They use the same addresses, so that
// ThreadSanitizer can watch them.
class TestRings {
public:
    explicit TestRings(size_t bytes = 32 << 20, const ring::Options& options = {})
        : shared(doorbell, 1, options, bytes) {
        auto* start = static_cast<std::byte*>(shared.file().at(0, bytes));
        channel.open({start, bytes}, doorbell.bell(), [] {});
    }

    recorder::RingWriter& add_ring() {
        recorder::RingWriter& writer = writers_.emplace_back();
        if (!writer.open(channel)) throw std::bad_alloc();
        return writer;
    }
    void start_round(collector::RingMerger& merger) { shared.start_round(merger); }

    collector::Doorbell doorbell;
    collector::SharedRings shared;
    recorder::Channel channel{};

private:
    std::deque<recorder::RingWriter> writers_;
};

}  // namespace memreel::test
