#pragma once

// What a function of an allocator does, and which of its arguments say so.

#include <cstdint>
#include <string_view>

namespace memreel::ring {

enum class Effect : uint8_t {
    kAllocate,
    kAllocateOut,  // as posix_memalign
    kCopyText,     // as strdup
    kCopyWideText,
    kCopyTextOut,  // as strdup, but stores the copy through its first parameter
    kResolvePath,  // as realpath, which allocates only if it is given no buffer
    kReallocate,
    kReallocateOut,  // as reallocarr, whose first parameter points to the block's address
    kReplace,        // a reallocation that may throw
    kResize,         // in place, and returns the size that the block then has
    kFree,
    kFreeUnnamed,
    kMapMemory,  // gives out no block: what it maps is the allocator's own
};

// The integers and pointers that a call passes in registers.
inline constexpr int kRegisterArguments = 6;

// A position counts the arguments that are integers or pointers, from 0.
struct Signature {
    static constexpr int8_t kNone = -1;

    // `parameters` has a letter for each of the first: `p` the old block or the buffer, `s` a factor of the
    // size, `-` any other.
    static constexpr Signature of(Effect effect, std::string_view parameters) {
        Signature signature{effect};
        for (int8_t position = 0; const char letter : parameters) {
            if (letter == 'p') signature.block = position;
            if (letter == 's') (signature.size == kNone ? signature.size : signature.count) = position;
            ++position;
        }
        return signature;
    }

    Effect effect{};
    int8_t block = kNone;
    int8_t size = kNone;
    int8_t count = kNone;     // a second factor of the size
    int8_t out = 0;           // where an effect that ends in "Out" stores the block
    uint64_t fixed_size = 1;  // and a third

    bool operator==(const Signature&) const = default;
};

}  // namespace memreel::ring
