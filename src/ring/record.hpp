#pragma once

// What a thread writes to its ring. A record is whole 64-bit words:
//
//   word 0   ticket:44 | words:14 | kind:6     tickets order the records of all threads
//   word 1   clock:44  | stack:20              the stack is an id of this ring's own, or 0
//   ...      the kind's fields, then its texts, each a length word and padded bytes
//
// Tickets and clocks wrap, and are only ever compared by their difference.

#include <cstddef>
#include <cstdint>

namespace memreel::ring {

using Word = uint64_t;

enum class Kind : uint8_t {
    kMalloc,          // address, size
    kFree,            // address
    kReallocIntent,   // old address: another thread may get it before the kRealloc that follows
    kRealloc,         // old address, address, size. Address 0: freed if size is 0, else failed
    kStack,           // frames shared with the last kStack, StackEnd, the other frames outermost first
    kThreadStart,     // thread id, thread pointer or 0 for the first thread; name
    kThreadName,      // name
    kModuleLoad,      // load bias, begin, end, whether it is the executable; build id, path
    kModuleUnload,    // begin
    kFork,            // serial
    kExec,            // SkipReason; path
    kCaveat,          // text
    kMap,             // address, size, traits
    kUnmap,           // address, size
    kRemapIntent,     // another thread may get the old addresses before the kRemap that follows
    kRemap,           // address, size, traits, old address, old size
    kHeapCreate,      // heap; name
    kHeapDestroy,     // heap
    kHeapReset,       // heap
    kCoreAdd,         // heap, address, size
    kCoreRemove,      // heap, address, size
    kHeapAllocate,    // heap, address, size
    kHeapReallocate,  // heap, old address, address, size
    kHeapFree,        // heap, address
    kReserve,         // address, size; name
    kRelease,         // address
    kCommit,          // address, size
    kDecommit,        // address, size
    kMark,            // name
    kScopePush,       // kind, text
    kScopePop,
    kManagedObject,   // object, size, type
    kManagedEvent,    // see managed.hpp
    kOwnStack,        // begin, end: the stack that this thread was started on
    kStackMapped,     // address, size: libc has made a stack for a new thread
    kStackJoined,     // an address in the stack of a thread that has been joined; it follows a kRemapIntent
    kSegmentAttach,   // address, size: of System V shared memory
    kSegmentDetach,   // address
    kLibraryMapped,   // load bias; path. The thread waits while the collector opens the file
    kModuleQuery,     // see linked_allocators.hpp
    kPoolCall,        // pool, old address or 0: what the thread allocates until kPoolResult may be the pool's
    kPoolResult,      // pool, old address or 0, address, size. Address 0: freed if size is 0, else failed
    kPoolFree,        // pool, address
    kPythonAllocate,  // address, size
    kPythonFree,      // address
    kPythonReallocate,  // address, size, old address
    kPythonStack,       // as kStack, with a MixedFrame for each frame
    kPythonEvent,       // see python.hpp
    kFailedMalloc,      // size, errno
    kFailedMap,         // size, errno
};

// The traits of a mapping.
inline constexpr Word kMapAccessible = 1;
inline constexpr Word kMapByAllocator = 2;
inline constexpr Word kMapExecutable = 4;

// Why a program that is about to be run will not be recorded, as far as only the process that runs it can
// tell.
enum class SkipReason : uint8_t { kNone, kRecorderUnreadable, kCollectorUnreachable };

// Why a stack has no more frames.
enum class StackEnd : uint8_t { kWhole, kTruncated, kNoUnwindInfo };

inline constexpr size_t kHeaderWords = 2;
inline constexpr size_t kMaxRecordWords = (1 << 14) - 1;
inline constexpr size_t kMaxFrames = 8192;
inline constexpr size_t kMaxTextBytes = 4096;
inline constexpr uint32_t kMaxStackId = (1 << 20) - 1;
inline constexpr Word kTicketStep = Word{1} << 20;
// The clock is stored without its lowest bits. What is left must resolve a microsecond, and must not wrap
// while a record waits for a stopped collector. AArch64's counter runs at anything from 19 MHz to 1 GHz,
// which gives steps of at most 0.9 microseconds, and differences of at least 39 hours.
#if defined(__x86_64__)
inline constexpr int kClockDroppedBits = 8;
#else
inline constexpr int kClockDroppedBits = 4;
#endif

constexpr Word first_word(Word ticket, size_t words, Kind kind) {
    return ticket | words << 6 | static_cast<Word>(kind);
}
constexpr Word second_word(uint64_t clock, uint32_t stack) {
    return clock >> kClockDroppedBits << 20 | stack;
}

constexpr Kind kind_of(Word first) { return static_cast<Kind>(first & 63); }
constexpr size_t words_of(Word first) { return first >> 6 & kMaxRecordWords; }
constexpr bool ticket_before(Word first, Word other) { return static_cast<int64_t>(first - other) < 0; }
constexpr uint32_t stack_of(Word second) { return second & kMaxStackId; }
// In units of 2^kClockDroppedBits.
constexpr int64_t clock_difference(Word second, Word other) {
    return static_cast<int64_t>(second - other) >> 20;
}

constexpr size_t text_words(size_t bytes) { return 1 + (bytes + sizeof(Word) - 1) / sizeof(Word); }

}  // namespace memreel::ring
