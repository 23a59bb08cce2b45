#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "recorder/attributes.hpp"
#include "ring/record.hpp"

namespace memreel::recorder {

// The ids of the stacks that one ring has defined, by their 64-bit hash. It is only a cache: its owner may
// clear it rather than give it more memory, and the stacks are then defined again.
//
// Moving a large table at once would stall one malloc. So after it has grown, each addition brings over one
// slot of the older table, and all have come before the new one is full.
class StackTable {
public:
    static constexpr size_t kGrowth = 4;

    // 0 if the stack is new.
    MEMREEL_INLINE uint32_t find(uint64_t hash) {
        const uint32_t id = current_.slot_of(hash).id;
        return id != 0 ? id : find_older(hash);
    }

    // In either case nothing may be added.
    bool is_full() const { return count_ > current_.mask / 2; }
    bool is_out_of_ids(uint32_t most = ring::kMaxStackId) const { return count_ >= most; }
    uint32_t add(uint64_t hash);

    size_t bytes() const { return (current_.mask + 1) * sizeof(Slot); }
    // Takes zeroed memory of kGrowth times its bytes(). It goes on using its last memory, but none before
    // that.
    void grow_into(void* memory);
    // Goes back to a small table of its own. Must also be the first call.
    void clear();

private:
    struct Slot {
        uint64_t hash;
        uint32_t id;
    };
    struct Slots {
        Slot* slots;
        size_t mask;

        MEMREEL_INLINE Slot& slot_of(uint64_t hash) const {
            size_t at = hash & mask;
            while (slots[at].hash != hash && slots[at].id != 0) at = (at + 1) & mask;
            return slots[at];
        }
    };

    uint32_t find_older(uint64_t hash);

    Slots current_;
    Slots older_;
    uint32_t slots_to_move_;
    uint32_t count_;
    std::array<Slot, 256> first_slots_;
};

}  // namespace memreel::recorder
