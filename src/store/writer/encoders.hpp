#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/background.hpp"
#include "model/row.hpp"

namespace memreel::store {

// Room for rows. It is not cleared, so its pages cost nothing until they are used.
using RowBuffer = std::shared_ptr<Row[]>;
RowBuffer make_row_buffer(size_t rows);

// Decides who encodes each chunk and each page of a census: another thread while few enough are at work, and
// otherwise the caller. So the caller never waits idly, and no backlog of rows builds up.
class Encoders {
public:
    // The result is done, unless another thread has taken it.
    BackgroundTask run(std::function<void()> work, size_t max_threads);

    // Takes a buffer that the task is still reading, and gives one of the same size that is free.
    RowBuffer exchange(RowBuffer in_use, const BackgroundTask& reader, size_t rows);
    void drop_buffers() { lent_.clear(); }

private:
    struct Lent {
        RowBuffer buffer;
        BackgroundTask reader;
        size_t rows;
    };

    std::vector<BackgroundTask> running_;
    std::vector<Lent> lent_;
};

}  // namespace memreel::store
