#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "recorder/attributes.hpp"
#include "ring/page.hpp"

namespace memreel::recorder {

// The stack that a thread was started on. It lies between the two, but need not reach down to `floor`.
struct StackBounds {
    uint64_t floor;
    uint64_t top;
};

// What StackMemory asks of the system. None of these may fault, whatever the address.
struct MemoryAccess {
    // Of the calling thread.
    StackBounds (*own_stack)();
    bool (*is_readable)(uint64_t address);
    // The bytes lie in one page. False if that cannot be read.
    bool (*copy)(void* to, uint64_t from, size_t bytes);
};

// Reads stack slots for one thread's walks, and never faults.
//
// Wrong tables, guessed frames and coroutines whose creator is gone lead a walk to any address. That a page
// was readable a moment ago proves nothing, as another thread may be unmapping it. So a slot is loaded
// directly only from the *window*, memory that the running code itself depends on:
//
//   the thread's own stack     [ not used yet | window: the deepest page so far, up to the top ]
//   a fiber's stack            [ ? | window: the page of the stack pointer -> | ? ]
//
// "Fiber" stands for every other stack, a signal stack too. Nothing tells where one ends, so its window
// grows only as the Unwinder finds real frames further up. All other slots are copied by the kernel, which
// costs a system call but fails cleanly. Zeroed is valid, and open() comes first.
class StackMemory {
public:
    // The kernel's pages may be larger, which only makes some probes needless.
    static constexpr uint64_t kPage = ring::kMinPageBytes;

    void open(const MemoryAccess& access) { access_ = access; }

    // Whether a stack pointer is in the part of the thread's own stack that is known so far.
    MEMREEL_INLINE bool is_in_own_stack(uint64_t sp) const { return own_.contains(sp - 8); }

    // `sp` is that of a caller of the running code, so the word below it is mapped.
    MEMREEL_INLINE void begin_walk(uint64_t sp) {
        window_ = own_;
        place_ = Place::kOwnStack;
        copied_from_ = 0;
        if (!is_in_own_stack(sp)) [[unlikely]] {
            begin_elsewhere(sp - 8);
        }
    }

    // The fast path, which fails outside the window.
    MEMREEL_INLINE bool read_in_window(uint64_t address, uint64_t& value) const {
        if (!window_.contains(address)) [[unlikely]] {
            return false;
        }
        value = load(address);
        return true;
    }
    // Reads any slot. One that the kernel must copy makes the walk stray.
    bool read(uint64_t address, uint64_t& value);
    // The same, but only to look ahead: the walk does not stray.
    bool peek(uint64_t address, uint64_t& value);

    // Whether this walk has read a slot that it would be unsafe to load, now or later.
    bool has_strayed() const { return place_ == Place::kStrayed; }
    // For a walk that must not be repeated by loads for a reason of its own.
    void stray() { place_ = Place::kStrayed; }
    // Whether this walk began on a fiber, and is still there.
    bool is_on_fiber() const { return place_ == Place::kFiber; }
    // Grows a fiber's window: the stack is known to reach up to `end`.
    void extend_window(uint64_t end);

    // Starts afresh, for another thread or after a part of the own stack was protected or unmapped.
    void forget() { own_ = {}; }

private:
    struct Words {
        uint64_t begin;
        uint64_t count;

        // The rotation makes a misaligned address huge, so that one comparison tests both.
        MEMREEL_INLINE bool contains(uint64_t address) const { return std::rotr(address - begin, 3) < count; }
        uint64_t end() const { return begin + 8 * count; }
    };
    enum class Place : uint8_t { kOwnStack, kFiber, kStrayed };

    // Any readable address is fair, a sanitizer's own too: the tests build this with one.
    [[gnu::no_sanitize_address]] static uint64_t load(uint64_t address) {
        return *reinterpret_cast<const uint64_t*>(address);
    }

    void begin_elsewhere(uint64_t address);
    bool probe(uint64_t page);

    Words window_;
    Words own_;       // the part of the own stack that is known to be readable; empty before the first walk
    uint64_t floor_;  // nothing below is the own stack
    Place place_;
    MemoryAccess access_;
    // The kernel's latest copy, which serves the neighbouring slots for the rest of the walk.
    uint64_t copied_from_;
    std::array<uint64_t, 128> copy_;
};

}  // namespace memreel::recorder
