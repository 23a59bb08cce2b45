#pragma once

#include <array>
#include <cstdint>

#include "recorder/system.hpp"

namespace memreel::recorder {

// Reads stack slots without faulting when unwind information is wrong. It remembers the pages that
// the kernel called readable, and so needs no bounds: fibers and signal stacks are like any other.
class StackMemory {
public:
    MEMREEL_INLINE bool read(uint64_t address, uint64_t& value) {
        // The low bits stay in the tag, so a misaligned address never matches.
        const uint64_t tag = address & ~uint64_t{0xff8};
        if (readable_[address / 4096 % readable_.size()] != tag + 8 && !probe(address)) [[unlikely]] {
            return false;
        }
        value = *reinterpret_cast<const uint64_t*>(address);
        return true;
    }

    void forget() { readable_ = {}; }

private:
    [[gnu::noinline, gnu::cold]] bool probe(uint64_t address) {
        if (address % 8 != 0 || !is_readable(address)) return false;
        readable_[address / 4096 % readable_.size()] = (address & ~uint64_t{0xfff}) + 8;
        return true;
    }

    std::array<uint64_t, 512> readable_;
};

}  // namespace memreel::recorder
