#include "collector/snapshot/capture.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/format.hpp"
#include "collector/proc.hpp"
#include "ring/record.hpp"
#include "ring/transfer_finisher.hpp"

namespace memreel::collector {
namespace {

constexpr int kMaxAttempts = 3;
// From a waiting thread's stack pointer to its request.
constexpr uint64_t kMaxRequestDistance = 4096;

// The folder has a link for each thread, beside its own two.
bool has_one_thread(uint32_t pid) {
    struct stat status {};
    return stat(fmt::format("/proc/{}/task", pid).c_str(), &status) == 0 && status.st_nlink == 3;
}

// The recorder's frames are full of old pointers, so the thread's own word for its stack counts, and not
// ptrace's.
void apply_request(const ProcessMemory& memory, uint64_t address, std::vector<ThreadContext>& threads,
                   std::string& name) {
    const auto request = memory.read<ring::SnapshotRequest>(address);
    if (!request) throw Error(kEndedFirst);
    name = memory.read_text(request->name, std::min<uint64_t>(request->name_size, ring::kMaxTextBytes));
    for (ThreadContext& thread : threads) {
        if (threads.size() != 1 && address - thread.stack_pointer > kMaxRequestDistance) continue;
        thread.stack_pointer = request->stack_pointer;
        thread.thread_pointer = request->thread_pointer;
        thread.registers = {request->thread_pointer, address};
        return;
    }
}

Capture read_process(const CaptureSource& source, std::vector<ThreadContext> threads) {
    std::optional<HeapLayout> layout = source.drain_and_list();
    if (!layout) return {};
    if (threads.empty()) throw Error(kEndedFirst);
    // The first thread may have ended, and then /proc has nothing under the process's id.
    const uint32_t thread = threads.front().id;
    const ProcessMemory memory(thread);
    Capture capture{.root =
                        Descriptor(open(fmt::format("/proc/{}/root", thread).c_str(), O_PATH | O_CLOEXEC))};
    if (source.request != 0) apply_request(memory, source.request, threads, capture.name);
    capture.scan = scan_heap(memory, std::move(*layout), std::move(threads));
    return capture;
}

// realloc may have moved a block that the trace still has at its old address, and the pointers in it with it.
bool leave_realloc(const CaptureSource& source, StoppedThreads& threads) {
    const uint64_t offset = source.mailbox.realloc_flag_offset;
    return offset == 0 || threads.run_until_none([&](const ThreadContext& thread) {
        return peek_byte(thread.id, thread.thread_pointer + offset) != 0;
    });
}

// Nothing if another attempt may do better.
std::optional<Capture> read_stopped(const CaptureSource& source, StoppedThreads& threads, bool is_last) {
    const bool left_realloc = leave_realloc(source, threads);
    if (!left_realloc && !is_last) {
        // It may be waiting for room on its ring.
        source.drain_and_list();
        return std::nullopt;
    }
    Capture capture = read_process(source, threads.contexts());
    if (!capture.scan) return capture;
    const bool stood_still = threads.all_stood_still();

    std::vector<std::string>& caveats = capture.scan->caveats;
    if (!left_realloc)
        caveats.emplace_back("A thread was inside realloc, so what that block points to may count as lost.");
    // The thread that has asked needs no stop.
    if (const size_t refused = threads.refused(); refused > (source.request != 0 ? 1 : 0) || !stood_still) {
        caveats.push_back(
            fmt::format("{} could not be stopped, as under a debugger or where ptrace is forbidden. "
                        "Blocks that only their registers hold{}",
                        counted(refused, "thread"),
                        stood_still ? " may count as lost."
                                    : ", or whose pointers moved meanwhile, may count as lost. "
                                      "Old words on stacks may hide other lost blocks."));
    }
    return capture;
}

// After an exec that has not been noticed yet, a stop would cut short calls that nothing could finish. So
// this throws unless the process's memory still has the finisher. The result is invalid if it cannot be
// opened.
Descriptor open_memory_with_finisher(const CaptureSource& source) {
    const auto address = static_cast<off_t>(source.mailbox.finisher_entry - sizeof ring::kFinisherSignature);
    bool is_readable = false;
    // The first thread may have ended, and then shows no memory.
    for (const uint32_t thread : threads_of(source.pid)) {
        Descriptor memory = open_proc(thread, "mem");
        uint64_t word = 0;
        if (pread(memory.get(), &word, sizeof word, address) > 0 && word == ring::kFinisherSignature)
            return memory;
        is_readable = is_readable || memory;
    }
    if (is_readable) throw Error(kEndedFirst);
    return {};
}

}  // namespace

Capture capture_heap(const CaptureSource& source) {
    if (source.request != 0 && has_one_thread(source.pid))
        return read_process(source, {{source.pid, name_of_thread(source.pid)}});
    const ring::SnapshotMailbox& mailbox = source.mailbox;
    StopPlan plan{source.pid,
                  {{mailbox.finisher_begin, mailbox.finisher_end},
                   mailbox.finisher_entry,
                   mailbox.forbids_socket_options},
                  &source.waits};
    const Descriptor memory = open_memory_with_finisher(source);
    plan.last_check = [&] {
        if (is_memory_gone(memory)) throw Error(kEndedFirst);
    };
    for (int attempt = 1;; ++attempt) {
        std::optional<Capture> capture;
        StoppedThreads::during(plan, [&](StoppedThreads& threads) {
            capture = read_stopped(source, threads, attempt == kMaxAttempts);
        });
        if (capture) return std::move(*capture);
    }
}

}  // namespace memreel::collector
