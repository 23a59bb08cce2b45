#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "recorder/system.hpp"

namespace memreel::recorder {

// The ids of the stacks that one ring has defined, by their 64-bit hash. It is only a cache: when it
// can grow no more it starts afresh, and the stacks are defined again.
class StackTable {
public:
    // 0 if the stack is new.
    MEMREEL_INLINE uint32_t find(uint64_t hash) const { return slot_of(hash).id; }
    MEMREEL_INLINE void prefetch(uint64_t hash) const { __builtin_prefetch(&slots_[hash & mask_]); }
    uint32_t add(uint64_t hash);
    // This must also be the first call on a new table.
    void clear();
    std::span<const std::byte> memory() const { return std::as_bytes(std::span(slots_, mask_ + 1)); }

private:
    struct Slot {
        uint64_t hash;
        uint32_t id;
    };

    MEMREEL_INLINE Slot& slot_of(uint64_t hash) const {
        size_t at = hash & mask_;
        while (slots_[at].hash != hash && slots_[at].id != 0) at = (at + 1) & mask_;
        return slots_[at];
    }
    void release();
    bool grow();

    Slot* slots_;
    size_t mask_;
    uint32_t count_;
    std::array<Slot, 256> first_slots_;
};

}  // namespace memreel::recorder
