#pragma once

#include <array>
#include <span>

#include "recorder/python/layout.hpp"

namespace memreel::recorder::python {

MEMREEL_INLINE uint64_t mix_hash(uint64_t hash, uint64_t word) {
    const auto product = static_cast<__uint128_t>(hash ^ word) * 0x9e3779b97f4a7c15;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// One thread's Python frames, which the interpreter keeps as a list from the innermost.
//
// Like the Unwinder, it keeps the last stack. When a walk arrives at one of its frames, it compares those
// further out with what they held then. If all are unchanged it stops, and takes over their hash. Comparing
// is quicker than walking, as its loads do not wait for each other. It goes outward and stops at the first
// difference, so it reads only frames that are still on the list. Zeroed is valid.
class FrameChain {
public:
    struct Frame {
        uint64_t address;
        uint64_t code;  // with its tags
        uint64_t instruction;
        uint64_t hash;  // of the frames from the outermost to this one
    };

    static constexpr size_t kMaxDepth = 4096;
    // A deeper stack keeps only this many of its innermost. The collector stores stacks as a tree from their
    // outermost frames, so each level of a deep recursion may cost that many nodes.
    static constexpr size_t kKeptOfDeepStack = 64;

    // Reads the list that begins at `innermost`, which may be 0, and returns a hash of it.
    uint64_t read(const Layout& layout, uint64_t innermost);

    // Outermost first.
    std::span<const Frame> frames() const { return {&frames_[1], depth_}; }
    bool is_cut() const { return is_cut_; }

private:
    static size_t slot_of(uint64_t address) { return address * 0x9e3779b97f4a7c15 >> 56; }

    template <class Instruction>
    uint64_t walk(const Layout& layout, uint64_t innermost);
    template <class Instruction>
    uint64_t adopt(const Layout& layout, size_t kept, size_t steps);

    size_t depth_;
    bool is_cut_;
    uint32_t code_deaths_;                       // at the last walk
    std::array<uint16_t, 256> positions_;        // by slot: where a frame may be in `frames_`
    std::array<Frame, kMaxDepth + 1> frames_;    // a sentinel at address 0, then outermost first
    std::array<uint64_t, kMaxDepth + 1> steps_;  // the new frames, innermost first
};

}  // namespace memreel::recorder::python
