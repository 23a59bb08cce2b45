#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "model/ids.hpp"
#include "model/pages.hpp"

namespace memreel::inline model {

enum class StartKind : uint8_t { kLaunch, kFork, kExec, kImport };

inline constexpr uint64_t kMaxSampleGap = uint64_t{1} << 40;

// The property of a Process that is recorded with --keep-time or --keep-size. Its file is replaced as it
// grows.
inline constexpr std::string_view kKeepProperty = "Keeps";

// The processors that memreel records on.
inline constexpr std::string_view kAmd64 = "x86-64";
inline constexpr std::string_view kAArch64 = "AArch64";

// The bits of a pointer that are its address. AArch64 ignores the top byte, so allocators keep tags there.
constexpr uint64_t address_mask_of(std::string_view processor) {
    return processor == kAArch64 ? UINT64_MAX >> 8 : UINT64_MAX;
}

// Describes what a trace records: one process image, which is a process from its start, fork or exec up to
// its next exec or its exit.
struct Process {
    std::vector<std::string> command;
    std::string executable;
    std::string platform = "Linux";
    uint64_t ticks_per_second = 1'000'000;
    uint64_t start_unix_microseconds = 0;
    uint32_t pid = 0;
    uint32_t parent_pid = 0;
    StartKind start{};

    // All traces of one `memreel record` have the same `recording` id, and share a clock. This trace begins
    // at `start_ticks` on that clock.
    uint64_t recording = 0;
    Ticks start_ticks = 0;
    // The images of a recording are numbered from 1 as they begin. Both are 0 where there is no number.
    uint64_t image = 0;
    uint64_t parent_image = 0;
    // These name the trace of the image that this one forked from or replaced by exec, if there is one. For a
    // fork they also give the number of events in that trace up to the fork.
    std::string parent_trace;
    uint64_t parent_events = 0;
    uint64_t inherited_bytes = 0;  // live in the parent at the fork, and in no total of this trace

    uint64_t sample_gap = 0;  // mean bytes between the blocks that --sample keeps; 0 if all are kept
    bool free_stacks = false;
    // Names and values that only some sources have, such as the address of a network client.
    std::vector<std::pair<std::string, std::string>> properties;

    std::string processor;  // empty if the source does not say
    uint64_t page_size = kMinPageSize;

    // A trace has addresses without tags, but a user copies a pointer from a debugger with its tag.
    uint64_t untagged(uint64_t pointer) const { return pointer & address_mask_of(processor); }
    Range untagged(Range range) const { return Range::sized(untagged(range.begin), range.size()); }
};

enum class EndKind : uint8_t {
    kUnknown,  // the process ended, and its status went to its parent alone
    kExit,
    kSignal,
    kExec,
    kStopped,   // the recording ended first
    kDetached,  // the recording had attached to the process, and has left it as planned
};

struct Ending {
    EndKind kind{};
    uint32_t status = 0;  // the exit status or signal number
    Ticks time = 0;
    uint64_t lost_events = 0;
    Ticks stalled = 0;  // how long the program's threads waited for the collector
    // By these counts a reader knows that a relative's trace is missing.
    uint64_t images = 0;    // that the whole recording had begun by now
    uint64_t children = 0;  // of those, the images whose parent is this one
};

// What a caveat means for whoever would trust the totals.
enum class CaveatKind : uint8_t {
    kOther,
    kUnrecordableProgram,  // a program was run that no recording can see into, such as a static one
    kMissedProcess,        // a process could have been recorded, and was not
    kMallocNotSeen,        // this process has a malloc that the recorder does not see
};

// Picks the image of a recording that the user most likely wants to see. That is the one with the largest
// heap, unless another has far more resident memory: a program with an allocator of its own has no heap to
// show.
template <class Image>
const Image& most_telling(const std::vector<Image>& images) {
    const Image& by_heap = *std::ranges::max_element(images, {}, &Image::peak_bytes);
    const Image& by_pages = *std::ranges::max_element(images, {}, &Image::peak_resident_bytes);
    const uint64_t to_beat =
        2 * std::max(by_heap.peak_resident_bytes.value_or(0), by_heap.peak_bytes) + (16 << 20);
    return by_pages.peak_resident_bytes > to_beat ? by_pages : by_heap;
}

}  // namespace memreel::inline model
