#include "recorder/unwind/stack_table.hpp"

namespace memreel::recorder {

uint32_t StackTable::find_older(uint64_t hash) {
    if (slots_to_move_ == 0) return 0;
    const Slot& slot = older_.slot_of(hash);
    if (slot.id != 0) current_.slot_of(hash) = slot;
    return slot.id;
}

uint32_t StackTable::add(uint64_t hash) {
    if (slots_to_move_ != 0) {
        const Slot& slot = older_.slots[--slots_to_move_];
        if (slot.id != 0) current_.slot_of(slot.hash) = slot;
    }
    current_.slot_of(hash) = {hash, ++count_};
    return count_;
}

void StackTable::grow_into(void* memory) {
    older_ = current_;
    slots_to_move_ = static_cast<uint32_t>(older_.mask + 1);
    current_ = {static_cast<Slot*>(memory), kGrowth * slots_to_move_ - 1};
}

void StackTable::clear() {
    first_slots_ = {};
    current_ = {first_slots_.data(), first_slots_.size() - 1};
    slots_to_move_ = 0;
    count_ = 0;
}

}  // namespace memreel::recorder
