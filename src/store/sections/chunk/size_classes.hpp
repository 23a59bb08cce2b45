#pragma once

#include <array>
#include <bit>
#include <span>

#include "model/row.hpp"
#include "store/sections/coding/addresses.hpp"

namespace memreel::store {

// Which sizes an allocator treats as one. Each chunk names the scheme that fits its rows best.
enum class ClassScheme : uint8_t {
    kGlibc,
    kGeometric,  // jemalloc, tcmalloc and mimalloc
    kPools,      // Python's pools, with glibc for the rest
};
inline constexpr size_t kClassSchemes = 3;

class SizeClasses {
public:
    static constexpr size_t kCount = 120;
    // glibc has a cache in each thread for sizes up to this.
    static constexpr uint64_t kMaxCachedSize = 1032;

    explicit constexpr SizeClasses(ClassScheme scheme) : scheme_(scheme) {
        for (size_t eighths = 0; eighths < small_.size(); ++eighths)
            small_[eighths] = static_cast<uint8_t>(compute(8 * eighths));
    }

    size_t of(uint64_t size) const { return size <= kMaxCachedSize ? small_[(size + 7) / 8] : compute(size); }

private:
    constexpr size_t compute(uint64_t size) const {
        const uint64_t sixteenths = (size + 15) / 16;
        if (scheme_ == ClassScheme::kGeometric && size <= 65536) {
            if (size <= 128) return size <= 8 ? 0 : sixteenths;
            // There are four classes for each doubling.
            const auto width = static_cast<size_t>(std::bit_width(size - 1));
            return 4 * width + ((size - 1) >> (width - 3)) - 27;
        }
        if (scheme_ == ClassScheme::kPools && size <= 512) return sixteenths;
        return size <= kMaxCachedSize ? footprint(size) / 16 : 55 + static_cast<size_t>(std::bit_width(size));
    }

    ClassScheme scheme_;
    std::array<uint8_t, kMaxCachedSize / 8 + 1> small_{};
};

ClassScheme fittest_scheme(std::span<const Row> rows);

}  // namespace memreel::store
