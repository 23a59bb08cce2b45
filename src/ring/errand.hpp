#pragma once

// How the collector makes a running process load the recorder, and begin or end a session. It borrows one
// thread for an errand. The errand's code is a section of the recorder library, which the collector copies
// into unused bytes of the process's own code.
//
//   collector                                         borrowed thread
//   puts an Errand and the registers on its stack
//   points it at the code, and lets it go  ---------> blocks signals, moves to a stack of its own
//                                          <--------- connects to the Errand's socket
//   Briefing, with the library as a memfd  ---------> loads the library, unless it is there
//                                                     calls the recorder, which does the Task
//                                          <--------- Report
//   patches the hooked functions                      waits
//   closes the socket  -----------------------------> restores all its registers, and goes on
//
// The thread needs nothing of the collector to get back to the program. If the collector dies, the socket
// closes, and the thread skips what is left.

#include <array>
#include <cstddef>
#include <cstdint>

#include "ring/handshake.hpp"
#include "ring/linked_allocators.hpp"

namespace memreel::ring {

// What the collector looks up in the recorder's file.
inline constexpr char kErrandSection[] = "memreel_errand";
inline constexpr char kErrandSymbol[] = "memreel_errand_entry";
inline constexpr char kFinisherSection[] = "memreel_finisher";
inline constexpr char kFinisherSymbol[] = "memreel_finisher_entry";
inline constexpr char kTaskSymbol[] = "memreel_do_task";
inline constexpr char kAttachStateSymbol[] = "memreel_attach_state";

// What becomes of the system call that the thread was in. These are the kernel's own rules for a signal.
enum class Restart : uint16_t {
    kNever,
    kUnlessHandled,            // a signal that has a handler makes it fail with EINTR
    kUnlessHandlerInterrupts,  // only a handler without SA_RESTART does
    kAlways,
};

struct Errand {
    // The mask for the errand adds the signals which have handlers. One that is ignored must not be blocked:
    // the kernel would then pass it to another thread, and interrupt that one's wait.
    uint64_t errand_mask = 0;
    uint64_t signal_mask = 0;
    // Anyone may take the socket's name once the collector has died, but no one else knows this.
    uint64_t token = 0;
    // A sockaddr_un with an abstract name.
    struct {
        uint16_t family = 0;
        std::array<char, 1 + kSocketNameBytes> path{};
    } address;
    Restart restart{};
};

enum class Task : uint32_t { kBegin, kEnd };

struct Briefing {
    static constexpr size_t kMaxPathBytes = 4096;

    uint64_t token;
    // Addresses of libc's functions. `dlerror` may be 0, and `dlopen` is 0 if the recorder is loaded.
    uint64_t errno_location;
    uint64_t dlopen;
    uint64_t dlerror;
    int32_t dlopen_flags;
    // If a descriptor comes along, its number is written over the end of the path, which is this long.
    uint32_t path_size;
    char path[kMaxPathBytes];
    // The address of kTaskSymbol, less the load bias if the library is yet to be loaded.
    uint64_t do_task;

    Task task;
    // The rest is for kBegin.
    char session[kMaxPathBytes + 128];  // the value of MEMREEL_SESSION
    uint64_t libc_malloc_begin;         // the code of glibc's allocator
    uint64_t libc_malloc_end;
    bool locks_memory;
    std::array<bool, 512> forbidden_calls;  // by number
    std::array<SlotWish, kMaxSlotWishes> slot_wishes;
};

enum class Outcome : uint32_t {
    kDone,
    kNotLoaded,
    kInRecorder,  // the thread is in the middle of a hook
    kRecordedAlready,
    kNoSession,
};

struct Report {
    Outcome outcome;
    uint64_t address;  // of the loader's message for kNotLoaded, and else of the AttachState
    // The memory that the errand has mapped for itself.
    uint64_t memory_begin;
    uint64_t memory_end;
    uint64_t errno_address;  // which shows where libc has its thread-local variables
};

// One function that is hooked by patching its entry.
struct EntryHook {
    // The recorder's assembly reads these five.
    uint64_t hook;
    uint64_t original;     // the function itself, until the collector has written its trampoline
    uint64_t inner_begin;  // calls from this code go straight to `original`
    uint64_t inner_bytes;
    uint64_t is_allocator;

    uint64_t function;
    uint64_t size;
    uint64_t entrance;  // where the patch must lead
    uint64_t slot;      // room for the trampoline, or 0 if there is none
    std::array<char, 48> name;

    // The collector's note of the patch, which it writes first. So whoever comes later can tell whether the
    // function is patched and can undo that, also in a forked child, and after the collector was killed.
    struct Note {
        uint64_t address;
        uint64_t size;  // 0 until the first patch
        std::array<uint8_t, 16> patched;
        std::array<uint8_t, 16> unpatched;
    } note;
};

inline constexpr size_t kMaxEntryHooks = 256;
inline constexpr size_t kEntrySlotBytes = 256;

// A variable of the recorder, which the collector reads and writes through /proc.
struct AttachState {
    // From a thread pointer to a 32-bit word that is 0 outside hooks, and to the 64-bit count of bytes that
    // sampling is about to skip.
    uint64_t activity_offset;
    uint64_t gap_offset;
    uint64_t hook_count;  // 0 if the recorder was preloaded
    std::array<EntryHook, kMaxEntryHooks> hooks;
    PatchState linked;  // of the allocators inside the program
};

}  // namespace memreel::ring
