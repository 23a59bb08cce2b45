#pragma once

// How a system call that a stop has cut short is finished. The collector sends the thread through the
// finisher, a section of the recorder, on its way back to the program. The finisher gets the call's number
// and arguments, and a FinisherTask in place of its result. It makes the same call for the rest, and gives
// the program the total.
//
// A later stop may cut one of the finisher's own calls short. The collector then adds kCutByStop to the
// result, and the finisher goes on. Any other short result is the kernel's own, as for a signal or a timeout,
// and ends the transfer.

#include <cstdint>

namespace memreel::ring {

// "memreel!", in the bytes right before the finisher's entry. A process that has run another program has
// something else there.
inline constexpr uint64_t kFinisherSignature = 0x216c6565726d656d;

inline constexpr int64_t kCutByStop = int64_t{1} << 32;
// A stop ends the finisher's wait on a socket with this, less the milliseconds that it has lasted.
inline constexpr int64_t kHasWaited = -4096;

// Where a call's arguments say what is to be transferred.
enum class CallShape : uint32_t {
    kBuffer,       // an address and a size, as in write
    kVector,       // as in writev
    kMessage,      // as in sendmsg
    kMessages,     // as in sendmmsg, which counts messages
    kFiles,        // a size only, as the kernel keeps the positions: sendfile
    kFromPipe,     // the same, and it ends when the pipe is empty: splice
    kEvents,       // io_getevents
    kCompletions,  // io_uring_enter, which has submitted and has yet to wait
    kWait,         // any call that is simply made again
};

struct FinisherTask {
    static constexpr uint32_t kAll = (1 << 24) - 1;

    uint32_t done;  // what the call has returned
    CallShape shape : 4;
    uint32_t size_at : 3;      // which argument is the size, for the shapes that differ in that
    uint32_t only_stream : 1;  // a datagram is whole however short it is
    uint32_t goal : 24;        // the bytes that the call waits for, or kAll
};
static_assert(sizeof(FinisherTask) == sizeof(uint64_t));

}  // namespace memreel::ring
