#include "collector/rings/doorbell.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>
#include <new>

namespace memreel::collector {

Doorbell::Doorbell() {
    new (file_.first_page()) ring::Bell;
    bell().collector = gettid();
    robust_head_.list.next = &robust_entry_;
    robust_entry_.next = &robust_head_.list;
    robust_head_.futex_offset =
        reinterpret_cast<intptr_t>(&bell().collector) - reinterpret_cast<intptr_t>(&robust_entry_);
    size_t size = 0;
    syscall(SYS_get_robust_list, 0, &earlier_head_, &size);
    syscall(SYS_set_robust_list, &robust_head_, sizeof robust_head_);
}

Doorbell::~Doorbell() {
    bell().collector = 0;
    syscall(SYS_set_robust_list, earlier_head_, sizeof robust_head_);
}

void Doorbell::sleep(uint32_t heard, int milliseconds) const {
    const timespec timeout{milliseconds / 1000, milliseconds % 1000 * 1'000'000L};
    ++bell().sleepers;
    syscall(SYS_futex, &bell().count, FUTEX_WAIT, heard, &timeout);
    --bell().sleepers;
}

// It does not ask `sleepers`, which a program can overwrite.
void Doorbell::wake(int sleepers) const {
    ++bell().count;
    wake_futex(&bell().count, sleepers);
}

}  // namespace memreel::collector
