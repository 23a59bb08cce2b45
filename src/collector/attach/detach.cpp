#include <unistd.h>

#include <thread>

#include "collector/attach/attachment.hpp"
#include "collector/attach/entry_hooks.hpp"
#include "collector/attach/errand.hpp"
#include "collector/attach/linked_hooks.hpp"
#include "collector/attach/refusal.hpp"
#include "collector/attach/seccomp_check.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

// The image's own snapshot may have the threads for a moment, and a child may be in the middle of exec.
constexpr int kDetachAttempts = 6;
constexpr auto kFirstDetachRest = std::chrono::milliseconds(20);

// Ending a session takes no lock of libc, so any thread will do that is outside the recorder.
std::optional<uint32_t> find_thread_outside_hooks(const Target& target, const EntryHooks& hooks,
                                                  StoppedThreads& threads) {
    const auto is_in_hook = [&](const ThreadContext& thread) {
        uint32_t activity = 0;
        target.memory.read(thread.thread_pointer + hooks.activity_offset(), &activity, sizeof activity);
        return activity != 0;
    };
    // The errand would wait for them. With the patches gone, none comes back.
    threads.run_until_none(is_in_hook);
    const auto is_fit = [&](const ThreadContext& thread) {
        const std::optional<ThreadRegisters> registers = ThreadRegisters::of(thread.id);
        if (!registers || is_in_hook(thread) || threads.has_signal(thread.id)) return false;
        const Range here = Range::sized(registers->instruction_pointer(), 1);
        if (here.overlaps(target.errand) || !can_borrow(target, thread.id)) return false;
        // The recorder's transfer finisher may wait for ever, and holds nothing.
        return !here.overlaps(*target.recorder) || here.overlaps(target.own_finisher());
    };
    std::optional<uint32_t> found;
    const auto consider = [&](const ThreadContext& thread) {
        if (!found && is_fit(thread)) found = thread.id;
        return !found;
    };
    // One that waits is the least missed.
    for (const ThreadContext& thread : threads.contexts()) {
        if (!found && is_waiting_in_call(thread.id)) consider(thread);
    }
    std::ranges::for_each(threads.contexts(), consider);
    threads.run_until_none(consider);
    return found;
}

// A thread that is traced but has not stopped yet waits in the kernel, and will stop before it runs any code.
bool holds_all_threads(uint32_t pid) {
    return std::ranges::all_of(threads_of(pid), [](uint32_t thread) {
        const std::string tracer = status_field(thread, "TracerPid");
        return tracer.empty() || tracer == std::to_string(gettid());
    });
}

// Returns the pause, or throws an Error if another attempt may do better.
double unhook(uint32_t pid, Image& image, const RecordOptions& options, const RecorderFile& file,
              bool is_last) {
    const Target target(pid, file);
    if (!target.recorder) return 0;
    const EntryHooks hooks(target, target.recorder->begin + file.attach_state);
    // Without the errand the hooks still go, and only some memory stays.
    std::optional<Errand> errand;
    std::string why_kept;
    const auto try_step = [&](auto step) {
        try {
            if (why_kept.empty()) step();
        } catch (const Error& error) {
            why_kept = error.what();
        }
    };
    if (status_of(pid).value_or(ProcessStatus{}).state == 'T') why_kept = "it is stopped";
    try_step([&] { errand.emplace(target, ring::Task::kEnd, ""); });

    const auto stopped = std::chrono::steady_clock::now();
    bool awaits_report = false;
    target.while_stopped([&](StoppedThreads& threads) {
        if (threads.refused() != 0 && !holds_all_threads(pid))
            throw Error("{}", why_traced(pid).value_or("a thread cannot be stopped"));
        // First, or a block that is freed unseen could be seen to be allocated again.
        image.detach();
        hooks.unpatch();
        unpatch_linked_allocators(target, target.recorder->begin + file.attach_state);

        try_step([&] { check_seccomp(target, options.ignore_seccomp); });
        try_step([&] { target.shortage.check(); });
        const std::optional<uint32_t> thread =
            why_kept.empty() ? find_thread_outside_hooks(target, hooks, threads) : std::nullopt;
        if (!thread && why_kept.empty()) {
            why_kept = "none of its threads leaves the recorder";
            if (!is_last) throw Error("{}", why_kept);
        }
        try_step([&] { awaits_report = !errand->run(threads, *thread); });
    });
    if (awaits_report) try_step([&] { errand->await_report(); });
    errand.reset();
    const std::chrono::duration<double> pause = std::chrono::steady_clock::now() - stopped;
    if (!why_kept.empty() && target.is_current())
        options.warn(fmt::format("process {} keeps the recorder's buffers: {}", pid, why_kept));
    return pause.count();
}

}  // namespace

double detach_from_process(uint32_t pid, Image& image, const RecordOptions& options,
                           const RecorderFile& file) {
    auto rest = kFirstDetachRest;
    for (int attempt = 1; attempt <= kDetachAttempts; ++attempt, rest *= 2) {
        const bool is_last = attempt == kDetachAttempts;
        try {
            const double pause = unhook(pid, image, options, file, is_last);
            image.detach();
            return pause;
        } catch (const std::exception& error) {
            if (has_ended(pid)) return 0;
            if (is_last) {
                options.warn(
                    fmt::format("the hooks stay in process {}, where they only pass calls on: {}. Attach and "
                                "detach again to take them out.",
                                pid, error.what()));
            } else {
                std::this_thread::sleep_for(rest);
            }
        }
    }
    image.detach();
    return 0;
}

}  // namespace memreel::collector
