#include "query/lifetimes/row_times.hpp"

namespace memreel::query {
namespace {

constexpr size_t kChunksOfTimesKept = 16;

}  // namespace

ChunkIndex::ChunkIndex(const store::Trace& trace) {
    for (const store::ChunkRef& chunk : trace.chunks()) {
        while (first_chunks_.size() << kStretchBits < chunk.end_step())
            first_chunks_.push_back(first_steps_.size());
        first_steps_.push_back(chunk.first_step);
    }
    first_chunks_.push_back(first_steps_.size() - 1);
}

const std::vector<Ticks>& RowTimes::load(size_t chunk) {
    if (load_order_.size() == kChunksOfTimesKept) {
        by_chunk_.erase(load_order_.front());
        load_order_.pop_front();
    }
    load_order_.push_back(chunk);
    return by_chunk_[chunk] = trace_.times(trace_.chunks()[chunk]);
}

}  // namespace memreel::query
