// The finisher of ring/transfer_finisher.hpp. A thread comes here through its processor's finisher_entry.cpp.

#include "ring/transfer_finisher.hpp"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <cerrno>
#include <cstddef>

#include "recorder/arch/detached_code.hpp"

// For an attach, the collector copies this section into a few spare bytes, so it is compiled for size.
#define MEMREEL_FINISHER __attribute__((cold)) MEMREEL_DETACHED("memreel_finisher")

namespace {

using memreel::recorder::call_kernel;
using memreel::ring::CallShape;
using memreel::ring::FinisherTask;
using memreel::ring::kCutByStop;
using memreel::ring::kHasWaited;

struct Call {
    long number;
    long arguments[6];
    FinisherTask task;
};

__attribute__((noinline)) MEMREEL_FINISHER long make(const Call& call) {
    const long* a = call.arguments;
    return call_kernel(call.number, a[0], reinterpret_cast<void*>(a[1]), a[2], a[3], a[4], a[5]);
}

// The option is an int or a timeval, and 0 if it cannot be read.
__attribute__((noinline)) MEMREEL_FINISHER timeval socket_option(const Call& call, long name) {
    timeval value{0, 0};
    socklen_t size = sizeof value;
    call_kernel(SYS_getsockopt, call.arguments[0], reinterpret_cast<void*>(SOL_SOCKET), name,
                reinterpret_cast<long>(&value), reinterpret_cast<long>(&size));
    return value;
}

MEMREEL_FINISHER long transfer_piece(const Call& call, iovec piece) {
    // An address and control messages have gone with the first byte.
    mmsghdr message;
    message.msg_hdr.msg_name = message.msg_hdr.msg_control = nullptr;
    message.msg_hdr.msg_namelen = message.msg_len = 0;
    message.msg_hdr.msg_controllen = 0;
    message.msg_hdr.msg_flags = 0;
    message.msg_hdr.msg_iov = &piece;
    message.msg_hdr.msg_iovlen = 1;

    // An assignment of the whole might become a call of memcpy.
    const long* given = call.arguments;
    Call next{call.number, {given[0], given[1], given[2], given[3], given[4], given[5]}, call.task};
    long* a = next.arguments;
    const CallShape shape = call.task.shape;
    if (shape == CallShape::kBuffer) {
        a[call.task.size_at - 1] = reinterpret_cast<long>(piece.iov_base);
        a[call.task.size_at] = static_cast<long>(piece.iov_len);
    } else {
        a[1] =
            shape == CallShape::kVector ? reinterpret_cast<long>(&piece) : reinterpret_cast<long>(&message);
        if (shape != CallShape::kMessage) a[2] = 1;
    }
    if (shape != CallShape::kVector) a[4] = a[5] = 0;
    const long result = make(next);
    return shape == CallShape::kMessages && result > 0 ? (result & kCutByStop) | message.msg_len : result;
}

// Adds to `done`, and returns whether the goal is reached.
__attribute__((noinline)) MEMREEL_FINISHER bool finish_pieces(const Call& call, const iovec* piece,
                                                              size_t count, uint32_t& done) {
    if (call.task.only_stream && socket_option(call, SO_TYPE).tv_sec != SOCK_STREAM) return true;
    const size_t goal = call.task.goal == FinisherTask::kAll ? INT32_MAX : call.task.goal;
    for (size_t position = done; count-- != 0; position -= piece++->iov_len) {
        while (position < piece->iov_len) {
            if (done >= goal) return true;
            size_t size = piece->iov_len - position;
            if (size > goal - done) size = goal - done;
            const long result = transfer_piece(call, {static_cast<char*>(piece->iov_base) + position, size});
            // The kernel too drops an error that comes after some bytes.
            if (result <= 0) return false;
            done += static_cast<uint32_t>(result);
            position += static_cast<uint32_t>(result);
            // A result with kCutByStop is larger than any size.
            if (static_cast<size_t>(result) < size) return false;
        }
    }
    return true;
}

MEMREEL_FINISHER uint32_t finish_bytes(const Call& call) {
    const long* buffer = call.arguments + call.task.size_at - 1;
    const iovec only{reinterpret_cast<void*>(buffer[0]), static_cast<size_t>(buffer[1])};
    const iovec* pieces = &only;
    size_t count = 1;
    if (call.task.shape == CallShape::kVector) {
        pieces = static_cast<const iovec*>(only.iov_base);
        count = static_cast<uint32_t>(only.iov_len);
    } else if (call.task.shape == CallShape::kMessage) {
        pieces = static_cast<const msghdr*>(only.iov_base)->msg_iov;
        count = static_cast<const msghdr*>(only.iov_base)->msg_iovlen;
    }
    uint32_t done = call.task.done;
    finish_pieces(call, pieces, count, done);
    return done;
}

// Moves the arguments past what a call has done. Returns whether there is more to do.
MEMREEL_FINISHER bool advance(Call& call, long step) {
    long* a = call.arguments;
    if (call.task.shape == CallShape::kMessages) {
        const auto left = static_cast<uint32_t>(a[2] - step);
        // recvmmsg keeps the interruption as the socket's error. A call for no message takes it away.
        a[2] = 0;
        make(call);
        mmsghdr& last = reinterpret_cast<mmsghdr*>(a[1])[step - 1];
        a[1] = reinterpret_cast<long>(&last + 1);
        a[2] = left;
        return finish_pieces(call, last.msg_hdr.msg_iov, last.msg_hdr.msg_iovlen, last.msg_len) && left != 0;
    }
    if (call.task.shape == CallShape::kFromPipe) a[5] |= SPLICE_F_NONBLOCK;
    if (call.task.shape == CallShape::kEvents) {
        a[2] -= step;
        a[3] += step * static_cast<long>(sizeof(io_event));
    }
    const bool has_more = static_cast<size_t>(a[call.task.size_at]) > static_cast<size_t>(step);
    a[call.task.size_at] -= step;
    return has_more;
}

MEMREEL_FINISHER long finish_steps(Call& call) {
    long done = call.task.done;
    for (long result = done | kCutByStop; result > kCutByStop && advance(call, result - kCutByStop);) {
        result = make(call);
        if (result > 0) done += static_cast<uint32_t>(result);
    }
    return done;
}

// Only the process itself is sure to be able to read the timeout of a socket. `done` is the option's name.
MEMREEL_FINISHER long wait_again(const Call& call) {
    while (true) {
        const long result = make(call);
        if (result > kHasWaited) return result > 0 ? static_cast<uint32_t>(result) : result;
        const timeval timeout = socket_option(call, call.task.done);
        const long limit = timeout.tv_sec * 1'000'000 + timeout.tv_usec;
        if (limit != 0 && (kHasWaited - result) * 1000 >= limit) return -EAGAIN;
    }
}

}  // namespace

// Returns what the program gets as the call's result.
extern "C" [[gnu::used]] MEMREEL_FINISHER long memreel_finish_transfer(const long* a, long number,
                                                                       FinisherTask task) {
    Call call{number, {a[0], a[1], a[2], a[3], a[4], a[5]}, task};
    if (task.shape <= CallShape::kMessage) return finish_bytes(call);
    if (task.shape <= CallShape::kEvents) return finish_steps(call);
    if (task.shape == CallShape::kWait) return wait_again(call);
    call.arguments[1] = 0;
    make(call);
    return task.done;
}
