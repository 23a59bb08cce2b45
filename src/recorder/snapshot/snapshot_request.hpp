#pragma once

#include <optional>
#include <string_view>

#include "recorder/system.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::recorder {

// Tells the collector what it must know to stop this image's threads.
void prepare_for_snapshots(ring::SnapshotMailbox& mailbox);

// Asks for a snapshot, if the collector wants one for this cause, and waits for it when destroyed. The
// collector is woken only then, so that one wake-up can also serve what the thread does in between.
// ring/snapshot_request.hpp has the protocol.
class PendingSnapshot {
public:
    // `stack_pointer` is from program_stack_pointer().
    PendingSnapshot(ring::SnapshotCause cause, uint64_t stack_pointer, std::string_view name = {});
    PendingSnapshot(const PendingSnapshot&) = delete;
    PendingSnapshot& operator=(const PendingSnapshot&) = delete;
    ~PendingSnapshot();

private:
    // False once the collector has gone, or has not accepted in time.
    bool sleep(uint32_t answers, bool is_accepted) const;

    ring::SnapshotRequest request_;
    ring::Control* control_ = nullptr;  // null unless the request is in the mailbox
    uint64_t posted_ = 0;
    uint64_t deadline_ = 0;
    // A handler would change the heap while it is read.
    std::optional<SignalsBlocked> signals_;
};

}  // namespace memreel::recorder
