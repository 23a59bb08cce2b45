#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "recorder/system.hpp"

namespace memreel::recorder {

// Reads stack slots without faulting when unwind information is wrong. It remembers the pages that
// the kernel called readable, and so needs no bounds: fibers and signal stacks are like any other.
class StackMemory {
public:
    MEMREEL_INLINE bool read(uint64_t address, uint64_t& value) {
        if (!in_window(address) && !probe(address)) [[unlikely]] {
            return false;
        }
        value = load(address);
        return true;
    }

    // Whether the slot is in the run of readable pages that was used last. A misaligned one never is.
    MEMREEL_INLINE bool in_window(uint64_t address) const {
        return std::rotr(address - window_begin_, 3) < window_words_;
    }

    void forget() {
        readable_ = {};
        window_words_ = 0;
    }

private:
    static constexpr uint64_t kPage = 4096;

    // Any readable address is fair, a sanitizer's own too: the tests build this with one.
    [[gnu::no_sanitize_address]] static uint64_t load(uint64_t address) {
        return *reinterpret_cast<const uint64_t*>(address);
    }

    uint64_t& tag_of(uint64_t page) { return readable_[page / kPage % readable_.size()]; }
    bool is_known(uint64_t page) { return tag_of(page) == page + 8; }

    [[gnu::noinline]] bool probe(uint64_t address) {
        const uint64_t page = address & -kPage;
        if (address % 8 != 0 || (!is_known(page) && !is_readable(address))) return false;
        tag_of(page) = page + 8;
        uint64_t end = page + kPage;
        if (page == window_begin_ + 8 * window_words_ && window_words_ != 0) {
            window_words_ += kPage / 8;
            return true;
        }
        if (end == window_begin_) end += 8 * window_words_;
        for (int more = 0; more < 16 && is_known(end); ++more) end += kPage;
        window_begin_ = page;
        window_words_ = (end - page) / 8;
        return true;
    }

    uint64_t window_begin_;
    uint64_t window_words_;
    std::array<uint64_t, 512> readable_;
};

}  // namespace memreel::recorder
