#pragma once

#include "store/trace_writer.hpp"

namespace memreel::collector {

// Says when a trace must end if it is to stay within a size.
class SizeLimit {
public:
    SizeLimit(store::TraceWriter& writer, uint64_t max_bytes) : writer_(writer), max_bytes_(max_bytes) {}

    // What rows take is known only once their chunk is closed, so that is done when they could use the room
    // up.
    bool reached() {
        const uint64_t used = writer_.size() + reserve();
        if (used + writer_.open_rows() * kRowBytes + kBatchBytes < max_bytes_) return false;
        writer_.close_chunk();
        return writer_.size() + reserve() + 2 * kBatchBytes >= max_bytes_;
    }

private:
    // Generous figures for what one of each adds to a trace.
    static constexpr uint64_t kRowBytes = 12;
    static constexpr uint64_t kBatchBytes = 4096;
    static constexpr uint64_t kSiteBytes = 6;
    static constexpr uint64_t kFrameBytes = 24;

    // For the last totals and symbols, and the directory.
    uint64_t reserve() const {
        const Catalog& catalog = writer_.definitions().catalog();
        return 2048 + catalog.sites.size() * kSiteBytes + catalog.frames.size() * kFrameBytes +
               max_bytes_ / 32;
    }

    store::TraceWriter& writer_;
    uint64_t max_bytes_;
};

}  // namespace memreel::collector
