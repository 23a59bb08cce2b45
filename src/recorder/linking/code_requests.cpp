#include "recorder/linking/code_requests.hpp"

#include <link.h>

#include <algorithm>
#include <string_view>

#include "recorder/linking/linkage.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/session/session.hpp"

namespace memreel::recorder {
namespace {

// The collector may be busy with the snapshot of another process.
constexpr uint64_t kAnswerTimeoutNanoseconds = 20'000'000'000;
// Ends the search of a list that an unload has turned into a cycle.
constexpr size_t kMaxLibraries = 1 << 16;

uint64_t address_of_map(const link_map* map) { return reinterpret_cast<uint64_t>(map); }

// Finds the last entry of the loader's list, from `start` on if that is still in it. The loader also
// allocates without its lock, while another thread may be unloading a library, so the kernel copies the
// entries.
uint64_t find_last_map(uint64_t start, link_map& entry) {
    link_map before{};
    const bool is_listed = start != 0 && read_safely(start, entry) &&
                           read_safely(address_of_map(entry.l_prev), before) &&
                           address_of_map(before.l_next) == start;
    uint64_t map = is_listed ? start : address_of_map(module_list().r_map);
    for (size_t count = 0; count < kMaxLibraries && read_safely(map, entry); ++count) {
        if (entry.l_next == nullptr) return map;
        map = address_of_map(entry.l_next);
    }
    return 0;
}

// Empty if it cannot be read, or is too long.
std::string_view copy_path(uint64_t address, std::span<char> buffer) {
    const size_t in_page = std::min(buffer.size(), ring::kMinPageBytes - address % ring::kMinPageBytes);
    for (const size_t size : {in_page, buffer.size()}) {
        if (!copy_safely(buffer.data(), address, size)) break;
        const char* end = std::find(buffer.data(), buffer.data() + size, '\0');
        if (end != buffer.data() + size) return {buffer.data(), end};
    }
    return {};
}

}  // namespace

std::optional<ring::CodeMailbox::Answer> CodeRequests::ask(const ring::CodeMailbox::Request& request) {
    const MutexLock lock(mutex_);
    Channel& channel = Session::channel();
    if (has_given_up_ || !channel.is_open()) return std::nullopt;
    ring::CodeMailbox& mailbox = channel.control().code;
    mailbox.request = request;
    mailbox.state = ring::CodeMailbox::kAsked;
    channel.ring_doorbell();
    const uint64_t began = monotonic_nanoseconds();
    // No one wakes the thread if the collector dies.
    const timespec look_again{0, 50'000'000};
    while (mailbox.state == ring::CodeMailbox::kAsked) {
        has_given_up_ = !channel.is_open() || !channel.collector_listens() ||
                        monotonic_nanoseconds() - began > kAnswerTimeoutNanoseconds;
        if (has_given_up_) return std::nullopt;
        system_call(SYS_futex, &mailbox.state, FUTEX_WAIT, ring::CodeMailbox::kAsked, &look_again);
    }
    return mailbox.answer;
}

void CodeRequests::keep_newest_library(RingWriter& ring) {
    if (module_list().r_state != r_debug::RT_ADD) {
        // The next library may get the entry of one that has been unloaded.
        kept_map_ = 0;
        return;
    }
    link_map entry{};
    const uint64_t map = newest_map_ = find_last_map(newest_map_, entry);
    if (map == 0 || kept_map_.exchange(map) == map) return;
    std::array<char, 512> buffer;
    const std::string_view path = copy_path(reinterpret_cast<uint64_t>(entry.l_name), buffer);
    if (path.empty() || path.starts_with("/usr/") || path.starts_with("/lib")) return;
    ring.write_with_text(Kind::kLibraryMapped, 0, {entry.l_addr}, {path});
    ask({});
}

}  // namespace memreel::recorder
