#include "store/read_ahead.hpp"

namespace memreel::store {
namespace {

// One thread takes the rows, and more than these could not keep it busier.
constexpr unsigned kMaxDecodingThreads = 6;
// Fewer rows are decoded before a thread has started.
constexpr Step kRowsWorthAThread = 1 << 14;

}  // namespace

size_t ReadAhead::chunks_to_read_from(size_t index) const {
    const std::span<const ChunkRef> rest = trace_.chunks().subspan(index);
    const auto certain = std::ranges::lower_bound(rest, certain_until_, {}, &ChunkRef::first_step);
    if (certain != rest.begin()) return static_cast<size_t>(certain - rest.begin());
    return std::clamp<size_t>(in_order_ / 2, 1, rest.size());
}

std::shared_ptr<const std::vector<Row>> ReadAhead::rows(const ChunkRef& chunk) {
    const auto index = static_cast<size_t>(&chunk - trace_.chunks().data());
    in_order_ = std::exchange(expected_, index + 1) == index ? in_order_ + 1 : 0;
    if (in_order_ == 0 || !ahead_ || ahead_->done()) {
        const std::span<const ChunkRef> chunks = trace_.chunks().subspan(index, chunks_to_read_from(index));
        const bool is_long = chunks.back().end_step() - chunk.first_step >= kRowsWorthAThread;
        ahead_.emplace(
            chunks.size(), [&trace = trace_, chunks](size_t at) { return trace.rows(chunks[at]); },
            is_long ? std::min(usable_processors(), kMaxDecodingThreads) : 1);
    }
    return ahead_->next();
}

}  // namespace memreel::store
