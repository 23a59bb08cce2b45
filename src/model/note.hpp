#pragma once

#include <string>
#include <string_view>

#include "model/ids.hpp"

namespace memreel::inline model {

// A note is an event that is not about a single block. Each kind lists the fields of Note that it uses. The
// numbers are stored in traces, so new kinds go at the end.
enum class NoteKind : uint8_t {
    kMark,              // text
    kAnomaly,           // value: AnomalyKind; heap, address, size as far as the event had them
    kHeapCreate,        // heap; value: the instance, which tells allocators of one name apart
    kHeapDestroy,       // heap, value; count and size of the blocks that ended with it
    kHeapReset,         // as kHeapDestroy
    kCoreAdd,           // heap, value, address, size
    kCoreRemove,        // as kCoreAdd
    kReserve,           // address, size, text
    kUnreserve,         // address, size
    kCommit,            // address, size
    kDecommit,          // address, size
    kUnmap,             // address, size
    kThreadStart,       // text: its name
    kThreadName,        // text
    kModuleLoad,        // value: ModuleId; address, size
    kModuleUnload,      // as kModuleLoad
    kFork,              // value: counts the forks of this process
    kExec,              // text: the program that this process or a new child was asked to run
    kInheritedFree,     // heap, address: a forked child freed a block of its parent
    kCollection,        // heap; value: generation; count and size of the blocks found dead
    kCodeLoad,          // value: FunctionId; address, size; text: its name
    kCodeUnload,        // as kCodeLoad
    kFailedAllocation,  // heap, stack, size; value: errno
    kFirstKept,         // ends the prologue of a trace whose start was dropped
    kAllocator,         // text: one that is inside a module and is recorded; value: 1 if in the executable
    kOldBlocks,         // heap, text: completes the rows of the blocks from before an attach
};
inline constexpr size_t kNoteKinds = index_of(NoteKind::kOldBlocks) + 1;

// An anomaly is an event that contradicts the state, such as a double free. It is kept as a note, and changes
// no block. The numbers are stored in traces.
enum class AnomalyKind : uint8_t {
    kAllocateLive,
    kFreeUnknown,
    kReallocateUnknown,
    kMoveUnknown,
    kUnknownHeap,
    kRemoveUnknownCore,
    kReserveReserved,
    kReleaseUnknown,
    kPopWithoutScope,
    kImported,  // another tool's warning, in the note's text
};

struct Note {
    NoteKind kind{};
    HeapId heap{};
    StackId stack{};
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t value = 0;
    uint64_t count = 0;
    std::string text;

    // TraceWriter fills in the rest.
    Step step = 0;
    uint64_t event = 0;  // the number of events before it
    Ticks time = 0;
    ThreadId thread{};

    bool operator==(const Note&) const = default;
};

// Returns the short lower-case name that JSON uses.
std::string_view name_of(NoteKind kind);
// Says in words what went wrong in an anomaly note.
std::string_view describe_anomaly(const Note& note);

}  // namespace memreel::inline model
