#include <thread>

#include "collector/attach/attachment.hpp"
#include "collector/attach/entry_hooks.hpp"
#include "collector/attach/errand.hpp"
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
    const auto is_fit = [&](const ThreadContext& thread) {
        const std::optional<ThreadRegisters> registers = ThreadRegisters::of(thread.id);
        uint32_t activity = 1;
        target.memory.read(thread.thread_pointer + hooks.activity_offset(), &activity, sizeof activity);
        if (!registers || activity != 0 || threads.has_signal(thread.id)) return false;
        const Range here = Range::sized(registers->instruction_pointer(), 1);
        if (here.overlaps(target.errand)) return false;
        // The recorder's transfer finisher may wait for ever, and holds nothing.
        if (here.overlaps(*target.recorder)) return here.overlaps(target.own_finisher());
        return !target.has_shadow_stack || registers->system_call() >= 0;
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

// Returns the pause, or throws an Error if the patches are still there.
double unhook(uint32_t pid, Image& image, const RecordOptions& options, const RecorderFile& file,
              bool is_last) {
    const Target target(pid, file);
    if (!target.recorder) return 0;
    const bool is_stopped = status_of(pid).value_or(ProcessStatus{}).state == 'T';
    const EntryHooks hooks(target, target.recorder->begin + file.attach_state);

    const auto stopped = std::chrono::steady_clock::now();
    RestartedWaits waits;
    std::optional<StoppedThreads> threads(std::in_place, pid, target.finisher.begin + file.finisher.entry,
                                          waits);
    if (threads->refused() != 0) throw Error("{}", why_traced(pid).value_or("a thread cannot be stopped"));
    // First, or a block that is freed unseen could be seen to be allocated again.
    image.detach();
    hooks.unpatch();

    std::string why_kept = is_stopped ? "it is stopped" : "";
    try {
        if (!is_stopped) {
            check_seccomp(target, options.ignore_seccomp);
            const std::optional<uint32_t> thread = find_thread_outside_hooks(target, hooks, *threads);
            if (!thread) throw Error("none of its threads leaves the recorder");
            Errand(target, ring::Task::kEnd, {}).run(threads, *thread);
        }
    } catch (const Error& error) {
        if (!is_last) throw;
        why_kept = error.what();
    }
    threads.reset();
    const std::chrono::duration<double> pause = std::chrono::steady_clock::now() - stopped;
    if (!why_kept.empty())
        options.warn(
            fmt::format("process {} keeps the recorder's buffers until the next attach: {}", pid, why_kept));
    return pause.count();
}

}  // namespace

double detach_from_process(uint32_t pid, Image& image, const RecordOptions& options,
                           const RecorderFile& file) {
    auto rest = kFirstDetachRest;
    for (int attempt = 1; attempt <= kDetachAttempts; ++attempt, rest *= 2) {
        const bool is_last = attempt == kDetachAttempts;
        try {
            const double pause = std::async(std::launch::async, [&] {
                                     return unhook(pid, image, options, file, is_last);
                                 }).get();
            image.detach();
            return pause;
        } catch (const std::exception& error) {
            const std::optional<ProcessStatus> status = status_of(pid);
            if (!status || status->state == 'Z') return 0;
            if (is_last) {
                options.warn(
                    fmt::format("the hooks stay in process {}, where they only pass calls on: {}. Attach and "
                                "detach again "
                                "to take them out.",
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
