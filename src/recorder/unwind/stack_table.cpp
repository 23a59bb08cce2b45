#include "recorder/unwind/stack_table.hpp"

namespace memreel::recorder {

uint32_t StackTable::add(uint64_t hash) {
    slot_of(hash) = {hash, ++count_};
    return count_;
}

void StackTable::grow_into(void* memory) {
    const std::span<const Slot> old(slots_, mask_ + 1);
    slots_ = static_cast<Slot*>(memory);
    mask_ = kGrowth * old.size() - 1;
    for (const Slot& slot : old) {
        if (slot.id != 0) slot_of(slot.hash) = slot;
    }
}

void StackTable::clear() {
    first_slots_ = {};
    slots_ = first_slots_.data();
    mask_ = first_slots_.size() - 1;
    count_ = 0;
}

}  // namespace memreel::recorder
