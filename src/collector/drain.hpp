#pragma once

#include "collector/shared_rings.hpp"
#include "collector/translator.hpp"

namespace memreel {

// Moves what the rings of one image hold into its trace.
class Drain {
public:
    Drain(SharedRings& rings, Clock& clock, Ingest& ingest, CodeMap& code, std::optional<ForkPoint> inherited,
          Translator::Listener listener)
        : rings_(rings),
          clock_(clock),
          translator_(ingest, code, merger_, clock, std::move(inherited), std::move(listener)) {}

    // Takes all that is published now.
    void round() {
        // In this order: a ring is counted before its first ticket is taken.
        const ring::Word limit = rings_.control().ticket.load(std::memory_order_acquire);
        const size_t in_use = rings_.control().rings.load(std::memory_order_acquire);
        while (merger_.rings() < in_use) {
            merger_.add_ring(rings_.map_ring(), rings_.geometry().ring_bytes(merger_.rings()));
        }
        merger_.start_round(limit);
        clock_.synchronise();
        for (auto batch = merger_.next_batch(); !batch.empty(); batch = merger_.next_batch()) {
            translator_.translate(batch);
        }
    }

private:
    SharedRings& rings_;
    Clock& clock_;
    RingMerger merger_;
    Translator translator_;
};

}  // namespace memreel
