#include "recorder/unwind/stack_table.hpp"

#include <span>

#include "ring/record.hpp"

namespace memreel::recorder {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;

}  // namespace

uint32_t StackTable::add(uint64_t hash) {
    if (count_ == ring::kMaxStackId || (count_ > mask_ / 2 && !grow())) clear();
    slot_of(hash) = {hash, ++count_};
    return count_;
}

void StackTable::release() {
    if (slots_ != nullptr && slots_ != first_slots_.data()) unmap(slots_, (mask_ + 1) * sizeof(Slot));
}

void StackTable::clear() {
    release();
    first_slots_ = {};
    slots_ = first_slots_.data();
    mask_ = first_slots_.size() - 1;
    count_ = 0;
}

bool StackTable::grow() {
    const size_t size = 4 * (mask_ + 1);
    auto* slots = static_cast<Slot*>(map_private(size * sizeof(Slot)));
    if (slots == nullptr) return false;
    if (size * sizeof(Slot) >= kHugePageBytes)
        system_call(SYS_madvise, slots, size * sizeof(Slot), MADV_HUGEPAGE);
    // All pages are about to be touched, and one call costs less than a fault for each.
    system_call(SYS_madvise, slots, size * sizeof(Slot), MADV_POPULATE_WRITE);
    for (const Slot& slot : std::span(slots_, mask_ + 1)) {
        if (slot.id == 0) continue;
        size_t at = slot.hash & (size - 1);
        while (slots[at].id != 0) at = (at + 1) & (size - 1);
        slots[at] = slot;
    }
    release();
    slots_ = slots;
    mask_ = size - 1;
    return true;
}

}  // namespace memreel::recorder
