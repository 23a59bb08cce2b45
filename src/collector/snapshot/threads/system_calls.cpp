#include "collector/snapshot/threads/system_calls.hpp"

#include <fmt/core.h>
#include <linux/io_uring.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "collector/proc.hpp"
#include "collector/snapshot/threads/tracing.hpp"

namespace memreel::collector {
namespace {

using ring::CallShape;
using ring::FinisherTask;

// No call transfers more than 2 GiB less a page, whatever the size of that.
constexpr int64_t kLongestTransfer = INT_MAX - (64 << 10);
// IORING_ENTER_ABS_TIMER and IORING_ENTER_EXT_ARG_REG, with which the argument holds no length of time.
constexpr uint64_t kOtherUringTimeouts = 3 << 5;

// Zeroed if the argument is no descriptor.
struct stat file_in_argument(uint32_t thread, const ThreadRegisters& registers, size_t index) {
    struct stat status {};
    stat(fmt::format("/proc/{}/fd/{}", thread, static_cast<int>(registers.argument(index))).c_str(), &status);
    return status;
}

bool waits_for_completions(const ThreadRegisters& registers) {
    return registers.system_call() == SYS_io_uring_enter &&
           (registers.argument(3) & IORING_ENTER_GETEVENTS) != 0 &&
           static_cast<uint32_t>(registers.argument(2)) != 0;
}

std::optional<WaitTimeout> timeout_at(uint32_t thread, uint64_t address, int64_t result) {
    constexpr uint64_t kForEver = uint64_t{1} << 32;
    const uint64_t seconds = peek_word(thread, address).value_or(kForEver);
    const std::chrono::nanoseconds rest(peek_word(thread, address + offsetof(timespec, tv_nsec)).value_or(0));
    if (seconds >= kForEver) return std::nullopt;
    return WaitTimeout{std::chrono::seconds(seconds) + std::chrono::ceil<std::chrono::milliseconds>(rest),
                       result};
}

// /dev/zero, /dev/full, /dev/random and /dev/urandom fill any buffer, unless a signal comes.
bool is_endless_device(const struct stat& file) {
    const unsigned number = minor(file.st_rdev);
    return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR &&
           (number == 5 || (number >= 7 && number <= 9));
}

// The bytes for which a read waits: SO_RCVLOWAT on a stream, and VMIN on a terminal.
uint32_t minimum_of_read(uint32_t thread, const ThreadRegisters& registers, const struct stat& file) {
    static const bool kMayCopyDescriptors = survives_call(SYS_pidfd_getfd);
    if (!kMayCopyDescriptors || (!S_ISSOCK(file.st_mode) && !S_ISCHR(file.st_mode))) return 0;
    const Descriptor process = open_pidfd(std::strtoul(status_field(thread, "Tgid").c_str(), nullptr, 10));
    const Descriptor copy(
        static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), registers.argument(0), 0)));
    const auto option = [&](int name) {
        uint32_t value = 0;
        socklen_t size = sizeof value;
        getsockopt(copy.get(), SOL_SOCKET, name, &value, &size);
        return value;
    };
    if (S_ISSOCK(file.st_mode))
        return option(SO_TYPE) == SOCK_STREAM ? std::min(option(SO_RCVLOWAT), FinisherTask::kAll - 1) : 0;
    // The master of a pseudo-terminal answers with the settings of its other end.
    termios settings{};
    const bool counts_bytes = major(file.st_rdev) != TTYAUX_MAJOR && tcgetattr(copy.get(), &settings) == 0 &&
                              (settings.c_lflag & ICANON) == 0 && settings.c_cc[VTIME] == 0;
    return counts_bytes ? settings.c_cc[VMIN] : 0;
}

class TransferJudge {
public:
    TransferJudge(uint32_t thread, const ThreadRegisters& registers)
        : thread_(thread), registers_(registers), done_(static_cast<uint32_t>(registers.result())) {}

    std::optional<FinisherTask> rest() const {
        switch (registers_.system_call()) {
            case SYS_write: return of_write(CallShape::kBuffer);
            case SYS_writev:
            case SYS_pwritev2: return of_write(CallShape::kVector);
            case SYS_sendto: return if_short(CallShape::kBuffer, 2);
            case SYS_sendmsg: return task(CallShape::kMessage, 2);
            case SYS_sendmmsg: return done_ < IOV_MAX ? task(CallShape::kMessages, 2) : std::nullopt;
            case SYS_read:
            case SYS_pread64: return of_read(CallShape::kBuffer, 0);
            case SYS_readv:
            case SYS_preadv:
            case SYS_preadv2: return of_read(CallShape::kVector, 0);
            case SYS_recvfrom: return of_read(CallShape::kBuffer, registers_.argument(3));
            case SYS_recvmsg: return of_read(CallShape::kMessage, registers_.argument(2));
            case SYS_recvmmsg: return of_received_messages();
            case SYS_getrandom: return if_short(CallShape::kBuffer, 1);
            // Into a pipe, these two move only what fits at once.
            case SYS_sendfile: return is_pipe(0) ? std::nullopt : if_short(CallShape::kFiles, 3);
            case SYS_splice: return is_pipe(2) ? std::nullopt : if_short(CallShape::kFromPipe, 4);
            case SYS_copy_file_range: return if_short(CallShape::kFiles, 4);
            case SYS_io_getevents:
            case SYS_io_pgetevents: return if_short(CallShape::kEvents, 1);
            case SYS_io_uring_enter: return of_submission();
            default: return std::nullopt;
        }
    }

private:
    bool is_pipe(size_t index) const {
        return S_ISFIFO(file_in_argument(thread_, registers_, index).st_mode);
    }

    std::optional<FinisherTask> task(CallShape shape, uint32_t size_at) const {
        return FinisherTask{.done = done_, .shape = shape, .size_at = size_at, .goal = FinisherTask::kAll};
    }

    // Only the finisher can tell for a list of buffers.
    std::optional<FinisherTask> if_short(CallShape shape, uint32_t size_at) const {
        const bool is_list = shape == CallShape::kVector || shape == CallShape::kMessage;
        return is_list || done_ < registers_.argument(size_at) ? task(shape, size_at) : std::nullopt;
    }

    // A short write to a file means a full disk or a limit, and one more may bring SIGXFSZ.
    std::optional<FinisherTask> of_write(CallShape shape) const {
        const std::optional<FinisherTask> rest = if_short(shape, 2);
        if (!rest) return rest;
        const mode_t mode = file_in_argument(thread_, registers_, 0).st_mode;
        return S_ISREG(mode) || S_ISBLK(mode) ? std::nullopt : rest;
    }

    std::optional<FinisherTask> of_read(CallShape shape, uint64_t flags) const {
        std::optional<FinisherTask> rest = if_short(shape, 2);
        if (!rest || (flags & (MSG_PEEK | MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE)) != 0) return std::nullopt;
        if ((flags & MSG_WAITALL) != 0) return rest->only_stream = 1, rest;
        const struct stat file = file_in_argument(thread_, registers_, 0);
        if (is_endless_device(file)) return rest;
        rest->goal = minimum_of_read(thread_, registers_, file);
        return done_ < rest->goal ? rest : std::nullopt;
    }

    std::optional<FinisherTask> of_received_messages() const {
        const uint64_t flags = registers_.argument(3);
        // The kernel has written back how much of the timeout is left.
        const std::optional<WaitTimeout> left = timeout_at(thread_, registers_.argument(4), 0);
        if ((flags & (MSG_PEEK | MSG_DONTWAIT | MSG_WAITFORONE | MSG_OOB | MSG_ERRQUEUE)) != 0 ||
            (left && left->length.count() == 0))
            return std::nullopt;
        const bool fills_each = (flags & MSG_WAITALL) != 0;
        if (!fills_each && done_ >= static_cast<uint32_t>(registers_.argument(2))) return std::nullopt;
        return FinisherTask{.done = done_,
                            .shape = CallShape::kMessages,
                            .only_stream = fills_each,
                            .goal = fills_each ? FinisherTask::kAll : 0};
    }

    // It waits only if it has submitted all that it was to.
    std::optional<FinisherTask> of_submission() const {
        const bool has_waited =
            waits_for_completions(registers_) && done_ == static_cast<uint32_t>(registers_.argument(1));
        return has_waited ? task(CallShape::kCompletions, 0) : std::nullopt;
    }

    uint32_t thread_;
    const ThreadRegisters& registers_;
    uint32_t done_;
};

}  // namespace

bool is_interrupted_wait(const ThreadRegisters& registers) {
    // A descriptor is gone whatever close returns.
    if (registers.result() == -EINTR) return registers.system_call() != SYS_close;
    // With some of the completions that it waits for, it gives up without an error.
    return registers.result() == 0 && waits_for_completions(registers) &&
           static_cast<uint32_t>(registers.argument(1)) == 0 &&
           static_cast<uint32_t>(registers.argument(2)) > 1;
}

std::optional<WaitTimeout> timeout_of(uint32_t thread, const ThreadRegisters& registers) {
    const auto of_socket = [&](uint32_t option) -> std::optional<WaitTimeout> {
        if (!S_ISSOCK(file_in_argument(thread, registers, 0).st_mode)) return std::nullopt;
        return WaitTimeout{.socket_option = option};
    };
    switch (registers.system_call()) {
#ifdef SYS_epoll_wait
        case SYS_epoll_wait:
#endif
        case SYS_epoll_pwait: {
            const std::chrono::milliseconds length(static_cast<int>(registers.argument(3)));
            return length.count() >= 0 ? std::optional(WaitTimeout{length}) : std::nullopt;
        }
        case SYS_epoll_pwait2: return timeout_at(thread, registers.argument(3), 0);
        case SYS_rt_sigtimedwait: return timeout_at(thread, registers.argument(2), -EAGAIN);
        case SYS_semtimedop: return timeout_at(thread, registers.argument(3), -EAGAIN);
        case SYS_io_getevents: return timeout_at(thread, registers.argument(4), 0);
        case SYS_io_uring_enter: {
            const uint64_t flags = registers.argument(3);
            if ((flags & (IORING_ENTER_EXT_ARG | kOtherUringTimeouts)) != IORING_ENTER_EXT_ARG)
                return std::nullopt;
            const uint64_t field = registers.argument(4) + offsetof(io_uring_getevents_arg, ts);
            return timeout_at(thread, peek_word(thread, field).value_or(0),
                              registers.result() == 0 ? 0 : -ETIME);
        }
        case SYS_read:
        case SYS_readv:
        case SYS_preadv2:
        case SYS_recvfrom:
        case SYS_recvmsg:
        case SYS_recvmmsg:
        case SYS_accept:
        case SYS_accept4: return of_socket(SO_RCVTIMEO);
        case SYS_write:
        case SYS_writev:
        case SYS_pwritev2:
        case SYS_sendto:
        case SYS_sendmsg:
        case SYS_sendmmsg:
        case SYS_sendfile: return of_socket(SO_SNDTIMEO);
        default: return std::nullopt;
    }
}

std::optional<FinisherTask> rest_of_transfer(uint32_t thread, const ThreadRegisters& registers) {
    if (registers.result() > kLongestTransfer) return std::nullopt;
    return TransferJudge(thread, registers).rest();
}

}  // namespace memreel::collector
