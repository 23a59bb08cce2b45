#pragma once

#include <optional>
#include <vector>

#include "query/processes/processes.hpp"
#include "query/seek/heap_selection.hpp"
#include "query/sites/stacks.hpp"

namespace memreel::query {

// The failed allocations of one heap and stack.
struct FailureGroup {
    Note last;
    uint64_t count = 0;
    uint64_t largest = 0;                  // of the sizes asked for
    std::vector<store::Location> callers;  // the innermost few, wrappers skipped
};

struct Failures {
    std::vector<FailureGroup> groups;  // the latest first
    // The first group's last failure is what the run ended with: the program crashed or exited with an error
    // before that thread had done much else, or the recorder had to leave to make room.
    bool is_fatal = false;
};

// Those in the rows from `since` up to `until`. If no heap is chosen, those of mmap are included.
Failures find_failures(const store::Trace& trace, const HeapSelection& heaps, SiteNames& names,
                       Step since = 0, Step until = UINT64_MAX);

struct FailedProcess {
    ProcessImage image;
    uint64_t bytes = 0;  // that it asked for
};

// The first of the trace's relatives that ended with a failed allocation, as under a shell or `make`.
std::optional<FailedProcess> find_failed_process(const store::Trace& trace, const ProcessFamily& family);

std::string describe_failure(const FailedProcess& process);

// `1.50 GiB`. A size that no address space has is most likely a negative number or an overflow, and says so.
std::string describe_request(uint64_t bytes);

}  // namespace memreel::query
