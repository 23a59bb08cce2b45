#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace memreel::inline base {

// Reserves room, and asks for it in huge pages. With small ones, nearly every access at random to an array of
// 10^7 values misses the TLB as well as the cache. If the kernel declines, only speed is lost.
template <class Value>
void reserve_in_huge_pages(std::vector<Value>& values, size_t count) {
    constexpr uintptr_t kHugePage = uintptr_t{2} << 20;
    values.reserve(count);
    const auto start = reinterpret_cast<uintptr_t>(values.data());
    const uintptr_t begin = (start + kHugePage - 1) & ~(kHugePage - 1);
    const uintptr_t end = (start + count * sizeof(Value)) & ~(kHugePage - 1);
    if (begin < end) ::madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
}

template <class Value>
std::vector<Value> filled_in_huge_pages(size_t count, Value value) {
    std::vector<Value> values;
    reserve_in_huge_pages(values, count);
    values.resize(count, value);
    return values;
}

}  // namespace memreel::inline base
