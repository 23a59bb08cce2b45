#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "recorder/attributes.hpp"
#include "ring/record.hpp"

namespace memreel::recorder {

// The ids of the stacks that one ring has defined, by their 64-bit hash. It is only a cache: its owner may
// clear it rather than give it more memory, and the stacks are then defined again.
class StackTable {
public:
    static constexpr size_t kGrowth = 4;

    // 0 if the stack is new.
    MEMREEL_INLINE uint32_t find(uint64_t hash) const { return slot_of(hash).id; }

    // In either case nothing may be added.
    bool is_full() const { return count_ > mask_ / 2; }
    bool is_out_of_ids(uint32_t most = ring::kMaxStackId) const { return count_ >= most; }
    uint32_t add(uint64_t hash);

    size_t bytes() const { return (mask_ + 1) * sizeof(Slot); }
    // Moves into zeroed memory of kGrowth times its bytes().
    void grow_into(void* memory);
    // Goes back to a small table of its own. Must also be the first call.
    void clear();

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

    Slot* slots_;
    size_t mask_;
    uint32_t count_;
    std::array<Slot, 256> first_slots_;
};

}  // namespace memreel::recorder
