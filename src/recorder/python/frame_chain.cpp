#include "recorder/python/frame_chain.hpp"

#include <utility>

#include "recorder/python/code_objects.hpp"

namespace memreel::recorder::python {

// Makes the stack from the `kept` outer frames of the last one and the `steps` new frames inside them.
template <class Instruction>
MEMREEL_INLINE uint64_t FrameChain::adopt(const Layout& layout, size_t kept, size_t steps) {
    uint64_t hash = frames_[kept].hash + (is_cut_ ? 1 : 0);
    size_t position = kept;
    while (steps != 0) {
        const uint64_t address = steps_[--steps];
        const uint64_t code = load(address + layout.frame.code);
        const uint64_t instruction = load<Instruction>(address + layout.frame.instruction);
        const uint64_t untagged = code & ~kReferenceTags;
        hash = mix_hash(mix_hash(hash, untagged), instruction + generation_of(untagged) * 0xd1342543de82ef95);
        frames_[++position] = {address, code, instruction, hash};
        positions_[slot_of(address)] = static_cast<uint16_t>(position);
    }
    depth_ = position;
    return hash;
}

template <class Instruction>
MEMREEL_INLINE uint64_t FrameChain::walk(const Layout& layout, uint64_t innermost) {
    const auto [previous, code, instruction, owner] = layout.frame;
    const uint32_t deaths = code_deaths.total.load(std::memory_order_relaxed);
    // After a death, a frame may look the same and yet run other code.
    const bool is_stale = std::exchange(code_deaths_, deaths) != deaths;
    size_t reusable = std::exchange(is_cut_, false) || is_stale ? 0 : depth_;
    size_t steps = 0;
    for (uint64_t address = innermost; address != 0; address = load(address + previous)) {
        const size_t position = positions_[slot_of(address)];
        if (position <= reusable && frames_[position].address == address && position + steps <= kMaxDepth) {
            const Frame* frame = &frames_[position];
            while (frame->address != 0 &&
                   load<Instruction>(frame->address + instruction) == frame->instruction &&
                   load(frame->address + code) == frame->code &&
                   load(frame->address + previous) == frame[-1].address)
                --frame;
            if (frame->address == 0) return adopt<Instruction>(layout, position, steps);
            reusable = frame - frames_.data() - 1;
        }
        steps_[steps++] = address;
        if (steps > kMaxDepth) [[unlikely]] {
            is_cut_ = true;
            steps = kKeptOfDeepStack;
            break;
        }
    }
    return adopt<Instruction>(layout, 0, steps);
}

uint64_t FrameChain::read(const Layout& layout, uint64_t innermost) {
    return layout.has_instruction_pointers() ? walk<uint64_t>(layout, innermost)
                                             : walk<uint32_t>(layout, innermost);
}

}  // namespace memreel::recorder::python
