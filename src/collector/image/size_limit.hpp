#pragma once

#include <cstdint>

#include "model/catalog.hpp"

namespace memreel::collector {

// Says when a trace must end if it is to stay within a size.
class SizeLimit {
public:
    explicit SizeLimit(uint64_t max_bytes) : max_bytes_(max_bytes) {}

    // What rows take is known only once they are flushed. This says whether they could use up the room.
    bool is_in_doubt(uint64_t flushed_bytes, uint64_t unflushed_rows, const Catalog& catalog) const {
        return flushed_bytes + unflushed_rows * kRowBytes + reserve(catalog) + kBatchBytes >= max_bytes_;
    }
    // For a trace whose rows are all flushed.
    bool is_reached(uint64_t flushed_bytes, const Catalog& catalog) const {
        return flushed_bytes + reserve(catalog) + 2 * kBatchBytes >= max_bytes_;
    }

private:
    // Generous figures for what one of each adds to a trace.
    static constexpr uint64_t kRowBytes = 12;
    static constexpr uint64_t kBatchBytes = 4096;
    static constexpr uint64_t kSiteBytes = 6;
    static constexpr uint64_t kFrameBytes = 24;

    // The room that the last totals, the last symbols and the directory need.
    uint64_t reserve(const Catalog& catalog) const {
        return 2048 + catalog.sites.size() * kSiteBytes + catalog.frames.size() * kFrameBytes +
               max_bytes_ / 32;
    }

    uint64_t max_bytes_;
};

}  // namespace memreel::collector
