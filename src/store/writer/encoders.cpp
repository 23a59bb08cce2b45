#include "store/writer/encoders.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace memreel::store {

RowBuffer make_row_buffer(size_t rows) {
    // A row is as long as a cache line, so threads that fill neighbouring rows share none.
    constexpr std::align_val_t kLine{64};
    return {static_cast<Row*>(::operator new(rows * sizeof(Row), kLine)),
            [](Row* memory) { ::operator delete(memory, kLine); }};
}

BackgroundTask Encoders::run(std::function<void()> work, size_t max_threads) {
    BackgroundTask task(std::move(work));
    std::erase_if(running_, std::mem_fn(&BackgroundTask::is_done));
    if (running_.size() < max_threads && task.offer()) {
        running_.push_back(task);
    } else {
        task.wait();
    }
    return task;
}

RowBuffer Encoders::exchange(RowBuffer in_use, const BackgroundTask& reader, size_t rows) {
    std::erase_if(lent_, [&](const Lent& lent) { return lent.rows != rows; });
    const auto free = std::ranges::find_if(lent_, &BackgroundTask::is_done, &Lent::reader);
    if (free != lent_.end()) return std::exchange(*free, {std::move(in_use), reader, rows}).buffer;
    lent_.push_back({std::move(in_use), reader, rows});
    return make_row_buffer(rows);
}

}  // namespace memreel::store
