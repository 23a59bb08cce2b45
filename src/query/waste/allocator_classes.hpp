#pragma once

#include <cstdint>
#include <string_view>

#include "store/trace.hpp"

namespace memreel::query {

// How the allocator behind malloc rounds a request up.
class AllocatorClasses {
public:
    enum class Allocator : uint8_t { kGlibc, kJemalloc, kTcmalloc, kMimalloc, kMusl };

    explicit AllocatorClasses(Allocator allocator, uint64_t page_size = kMinPageSize)
        : allocator_(allocator), page_size_(page_size) {}
    // By the libraries that the process had loaded, or had linked in.
    static AllocatorClasses of(const store::Trace& trace);

    Allocator allocator() const { return allocator_; }
    std::string_view name() const;
    // What malloc_usable_size would say. For tcmalloc, which merges some classes, it may be more.
    uint64_t usable_size(uint64_t size) const;
    // The addresses that the allocator has set aside for a block.
    Range slot_of(Range block) const;
    // The largest request that falls in a smaller class than `size`; 0 if there is none.
    uint64_t class_below(uint64_t size) const;

private:
    Allocator allocator_;
    uint64_t page_size_;
};

}  // namespace memreel::query
