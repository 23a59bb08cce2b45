#include "recorder/snapshot/snapshot_request.hpp"

#include "recorder/session/reentrancy_guard.hpp"

extern "C" {
MEMREEL_HIDDEN void memreel_transfer_finisher();
// The linker defines these for the section.
extern MEMREEL_HIDDEN const char __start_memreel_finisher[], __stop_memreel_finisher[];
}

namespace memreel::recorder {
namespace {

using ring::SnapshotMailbox;

// The collector may be busy with the snapshot of another thread or process.
constexpr uint64_t kAcceptTimeoutNanoseconds = 20'000'000'000;

}  // namespace

void prepare_for_snapshots(SnapshotMailbox& mailbox) {
    mailbox.finisher_begin = reinterpret_cast<uint64_t>(__start_memreel_finisher);
    mailbox.finisher_end = reinterpret_cast<uint64_t>(__stop_memreel_finisher);
    mailbox.finisher_entry = reinterpret_cast<uint64_t>(&memreel_transfer_finisher);
    mailbox.forbids_socket_options = reinterpret_cast<uint64_t>(&forbidden_calls[SYS_getsockopt]);
    mailbox.realloc_flag_offset = reinterpret_cast<uint64_t>(&local.is_reallocating) - thread_pointer();
}

PendingSnapshot::PendingSnapshot(ring::SnapshotCause cause, uint64_t stack_pointer, std::string_view name)
    : request_{stack_pointer, thread_pointer(), reinterpret_cast<uint64_t>(name.data()), name.size()} {
    ring::Control* control = session.control();
    // After vfork, this memory is the parent's.
    if (control == nullptr || !control->snapshots.wants(cause) || system_call(SYS_getpid) != session.pid())
        return;
    signals_.emplace();
    control_ = control;
    posted_ = reinterpret_cast<uint64_t>(&request_) | static_cast<uint64_t>(cause);
    deadline_ = monotonic_nanoseconds() + kAcceptTimeoutNanoseconds;
    while (control_ != nullptr) {
        const uint32_t answers = control->snapshots.answers;
        if (uint64_t empty = 0; control->snapshots.request.compare_exchange_strong(empty, posted_)) return;
        if (!sleep(answers, false)) control_ = nullptr;
    }
}

PendingSnapshot::~PendingSnapshot() {
    if (control_ == nullptr) return;
    SnapshotMailbox& mailbox = control_->snapshots;
    // At exit, the request for a last scan has rung for this one too.
    for (bool has_rung =
             (posted_ & SnapshotMailbox::kCauseMask) == static_cast<uint64_t>(ring::SnapshotCause::kExit);
         ; has_rung = false) {
        const uint32_t answers = mailbox.answers;
        uint64_t seen = mailbox.request;
        if ((seen & ~SnapshotMailbox::kAccepted) != posted_) return;
        if (seen == posted_ && !has_rung) session.channel().ring_doorbell();
        if (sleep(answers, seen != posted_)) continue;
        if (seen != posted_ || mailbox.request.compare_exchange_strong(seen, 0)) return;
    }
}

bool PendingSnapshot::sleep(uint32_t answers, bool is_accepted) const {
    if (!session.channel().collector_listens() || (!is_accepted && monotonic_nanoseconds() > deadline_))
        return false;
    const timespec look_again{0, 50'000'000};
    system_call(SYS_futex, &control_->snapshots.answers, FUTEX_WAIT, answers, &look_again);
    return true;
}

}  // namespace memreel::recorder
