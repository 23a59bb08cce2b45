#pragma once

// Sizes and addresses would be most of a trace, but allocators make them predictable. The encoder and the
// decoder keep the same state and make the same guess for each block, so only the guess's error is stored.
// The state starts afresh in each chunk. It is part of the file format: see docs/format.md.

#include <array>
#include <bit>

#include "model/ids.hpp"
#include "store/sections/column.hpp"

namespace memreel::store {

// A site tends to ask for the size that it asked for last, so that size gets the code 0. A size of 0 then
// needs another code, and takes the one that has become free. After a size of 48:
//
//   size   48    0   any other
//   code    0   48   the size itself
class SizePrediction {
public:
    uint64_t encode(SiteId site, uint64_t size) {
        const uint64_t last = std::exchange(slot(site), size);
        return size == last ? 0 : size == 0 ? last : size;
    }
    uint64_t decode(SiteId site, uint64_t code) {
        uint64_t& last = slot(site);
        if (code != 0) last = code == last ? 0 : code;
        return last;
    }

private:
    uint64_t& slot(SiteId site) { return last_[index_of(site) % last_.size()]; }

    std::array<uint64_t, 1024> last_{};
};

enum class AddressMode : uint8_t {
    kFreedLast,    // the block of this size class that was freed last; nothing is stored
    kFromClass,    // a distance from the last block of this size class
    kFromPrevious  // a distance from the last block of any size
};

// Imitates an allocator. That usually hands out the block of the right size class that was freed last, so
// each class has a stack of its last 16 freed addresses. Otherwise it carves a new block next to its last
// one: that of the same class (jemalloc) or of any class (glibc).
class AddressPrediction {
public:
    void freed(uint64_t address, uint64_t size) {
        SizeClass& sizes = class_of(size);
        sizes.freed[++sizes.top % kDepth] = address;
    }

    AddressMode encode(uint64_t address, uint64_t size, Column& out) {
        SizeClass& sizes = class_of(size);
        if (sizes.freed[sizes.top % kDepth] == address) {
            --sizes.top;
            return AddressMode::kFreedLast;
        }
        const uint64_t from_class = address - std::exchange(sizes.last, address);
        const uint64_t from_previous = address - std::exchange(previous_, address);
        const bool by_class = zigzag(from_class) <= zigzag(from_previous);
        out.put_distance(by_class ? from_class : from_previous);
        return by_class ? AddressMode::kFromClass : AddressMode::kFromPrevious;
    }

    uint64_t decode(AddressMode mode, uint64_t size, ColumnReader& in) {
        SizeClass& sizes = class_of(size);
        if (mode == AddressMode::kFreedLast) return sizes.freed[sizes.top-- % kDepth];
        sizes.last = previous_ = (mode == AddressMode::kFromClass ? sizes.last : previous_) + in.distance();
        return previous_;
    }

private:
    static constexpr size_t kDepth = 16;
    static constexpr size_t kSmallClasses = 66;

    struct SizeClass {
        uint64_t top = 0;
        uint64_t last = 0;
        std::array<uint64_t, kDepth> freed{};
    };

    // Up to 1,032 bytes the classes are glibc's chunk sizes, which its per-thread cache goes by. Larger ones
    // are powers of two.
    SizeClass& class_of(uint64_t size) {
        if (size <= 1032) [[likely]] {
            return classes_[(std::max<uint64_t>(size, 24) + 23) / 16];
        }
        return classes_[kSmallClasses + std::bit_width(size) - 11];
    }

    std::array<SizeClass, kSmallClasses + 54> classes_{};
    uint64_t previous_ = 0;
};

}  // namespace memreel::store
