#include "collector/rings/shared_rings.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <new>

#include "base/error.hpp"

namespace memreel::collector {
namespace {

// The limit on the size of files holds for a memfd too.
size_t largest_file(size_t max_bytes) {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    const size_t bytes = ring::round_down_to_page(std::min<size_t>(limit.rlim_cur, max_bytes));
    if (bytes < 2 * ring::kMaxOverrunBytes)
        throw Error(
            "cannot create shared memory: the limit on the size of files (ulimit -f) is below 256 KiB");
    return bytes;
}

std::string explain_departure(ring::Departure departure) {
    switch (departure) {
        case ring::Departure::kOtherVersion:
            return "Nothing was recorded: the recorder library is of another version than this memreel. "
                   "Install both from the same build.";
        case ring::Departure::kAsked: return "What the program did later is missing: it ended the recording.";
        case ring::Departure::kProgramNeededMemory:
            return "What the program did later is missing: it reached a limit on its memory or its mappings, "
                   "and the recorder gave up its own to make room. Raise the limit, such as ulimit -v.";
        case ring::Departure::kNoMemory:
            return "What the program did later is missing: the recorder could get no more memory. A resource "
                   "limit or a sandbox may be the cause.";
        case ring::Departure::kCannotSeeForks:
            return "Nothing was recorded: the kernel or a sandbox refuses both MADV_WIPEONFORK and "
                   "MADV_DONTFORK, without which the recorder cannot tell a forked child from its parent.";
        default: return "What the program did later is missing: the recorder stopped.";
    }
}

}  // namespace

SharedRings::SharedRings(const Doorbell& doorbell, uint64_t image, const ring::Options& options,
                         size_t max_bytes)
    : doorbell_(doorbell), file_(largest_file(max_bytes)) {
    // The margin lets the merger read a record of any length from any buffer, without a check for each.
    new (file_.first_page()) ring::Control{
        .usable_bytes = file_.bytes() - ring::kMaxOverrunBytes, .options = options, .image = image};
}

void SharedRings::hand_over(int connection, uint64_t hello_version) {
    if (hello_version == ring::kVersion) {
        doorbell_.send(connection);
        file_.send(connection);
    } else {
        control().departure = ring::Departure::kOtherVersion;
    }
    file_.close();
}

void SharedRings::start_round(RingMerger& merger) {
    // In this order, so that every ring with a ticket below the limit is counted, and a limit past the end
    // of the session is seen to be so.
    ring::Word limit = control().ticket.load(std::memory_order_acquire);
    if (has_left()) limit = control().last_ticket;
    const size_t count = control().rings.load(std::memory_order_acquire);
    for (uint64_t earlier = 0; rings_.size() < count;) {
        // Offsets only rise, which keeps an overwritten list from going round.
        const uint64_t offset = rings_.empty() ? control().first_ring : rings_.back()->next_ring;
        if (offset <= std::exchange(earlier, offset) || offset % alignof(ring::RingHeader) != 0)
            throw_overwritten();
        rings_.push_back(static_cast<ring::RingHeader*>(file_.at(offset, sizeof(ring::RingHeader))));
    }
    while (merger.rings() < rings_.size()) merger.add_ring(*rings_[merger.rings()], file_);
    merger.start_round(limit);
}

std::vector<Range> SharedRings::private_areas() const {
    std::vector<Range> areas;
    const auto add = [&](const ring::Area& area) {
        if (const uint64_t bytes = area.bytes; bytes != 0) areas.push_back(Range::sized(area.address, bytes));
    };
    add(control().session_area);
    std::ranges::for_each(control().areas, add);
    return areas;
}

std::vector<std::string> SharedRings::caveats() const {
    std::vector<std::string> caveats;
    if (has_left() && !is_detached()) caveats.push_back(explain_departure(control().departure));
    if (const uint64_t threads = control().threads_without_ring; threads != 0) {
        caveats.push_back(fmt::format(
            "Threads for which the recorder could get no memory were not recorded: {}. A resource limit or a "
            "sandbox may be the cause.",
            threads));
    }
    return caveats;
}

void SharedRings::detach() const {
    if (has_left()) return;
    control().last_ticket = control().ticket;
    control().departure = ring::Departure::kDetached;
    control().stopped = true;
    ring_doorbell();
}

void SharedRings::set_gate(ring::Gate gate) const {
    if (control().gate.exchange(gate) == ring::Gate::kClosed) wake_futex(&control().gate);
}

void SharedRings::stop() {
    control().stopped = true;
    rings_.clear();
    file_.close();
    file_.keep_first_page();
}

void SharedRings::ring_doorbell() const {
    control().rung = true;
    doorbell_.ring();
}

void SharedRings::watch_for_peak(uint32_t limit, uint32_t usual_block) const {
    ring::PeakWatch& peak = control().peak;
    uint32_t seen = peak.limit;
    // A needless write would take the cache line from the program.
    if (seen == limit || seen == ring::PeakWatch::kAsked) return;
    peak.usual_block = usual_block;
    peak.limit.compare_exchange_strong(seen, limit);
}

void SharedRings::release_peak_waiters(uint32_t next_limit) const {
    ring::PeakWatch& peak = control().peak;
    if (peak.limit.exchange(next_limit) == ring::PeakWatch::kAsked) wake_futex(&peak.limit);
}

void SharedRings::let_end(uint32_t request) const {
    if (control().samples_taken.exchange(request) != request) wake_futex(&control().samples_taken);
}

std::optional<uint64_t> SharedRings::accept_snapshot_request() const {
    std::atomic<uint64_t>& slot = control().snapshots.request;
    uint64_t request = slot;
    if (request == 0 || !slot.compare_exchange_strong(request, request | ring::SnapshotMailbox::kAccepted))
        return std::nullopt;
    return request & ~ring::SnapshotMailbox::kAccepted;
}

void SharedRings::answer_snapshot_request() const {
    control().snapshots.request = 0;
    ++control().snapshots.answers;
    wake_futex(&control().snapshots.answers);
}

}  // namespace memreel::collector
