#pragma once

#include "store/sections/census.hpp"
#include "store/trace_writer.hpp"

namespace memreel::store {

// What a TraceWriter holds of a census that it has begun.
struct TraceWriter::OpenCensus {
    struct Page {
        std::shared_ptr<EncodedCensusPage> encoded;
        BackgroundTask encoding;
    };

    Step step = 0;
    std::vector<Block> open_page;
    std::vector<Page> unwritten;
    uint64_t unwritten_blocks = 0;  // in both of those
};

}  // namespace memreel::store
