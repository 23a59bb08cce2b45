#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace memreel::store {

// A buffer that a thread keeps from one chunk to the next, since fresh pages would cost about as much as the
// coding itself. It is never cleared, so only the pages that are written take memory.
template <class Value>
class Scratch {
public:
    // Returns room for `count` values. What the buffer held before may be lost.
    Value* room_for(size_t count) {
        if (count > capacity_) {
            count = std::max(count, 2 * capacity_);
            values_ = std::make_unique_for_overwrite<Value[]>(count);
            capacity_ = count;
        }
        return values_.get();
    }

private:
    std::unique_ptr<Value[]> values_;
    size_t capacity_ = 0;
};

// A chunk's rows are larger than the nearest caches, and the processor alone does not fetch far enough ahead.
inline void prefetch_ahead(const void* position) {
    constexpr uintptr_t kAhead = 2048;
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(position) + kAhead));
}

}  // namespace memreel::store
