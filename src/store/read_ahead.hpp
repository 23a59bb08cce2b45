#pragma once

#include <optional>

#include "base/parallel.hpp"
#include "store/trace.hpp"

namespace memreel::store {

// Gives the rows of chunks like Trace::rows(), and decodes the following chunks on other threads meanwhile.
// As a kernel does with a file, it reads the further ahead, the longer the chunks have been asked for in
// order. So a reader that skips wastes little.
class ReadAhead {
public:
    explicit ReadAhead(const Trace& trace) : trace_(trace) {}
    // For a reader that will ask for every chunk with a row before `end`.
    ReadAhead(const Trace& trace, Step end) : trace_(trace), certain_until_(end) {}

    std::shared_ptr<const std::vector<Row>> rows(const ChunkRef& chunk);

private:
    size_t chunks_to_read_from(size_t index) const;

    const Trace& trace_;
    Step certain_until_ = 0;
    size_t expected_ = 0;
    size_t in_order_ = 0;
    std::optional<OrderedTasks<std::shared_ptr<const std::vector<Row>>>> ahead_;
};

}  // namespace memreel::store
