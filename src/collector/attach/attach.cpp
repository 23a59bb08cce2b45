#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_join.h>

#include <thread>

#include "base/format.hpp"
#include "collector/attach/attachment.hpp"
#include "collector/attach/entry_hooks.hpp"
#include "collector/attach/errand.hpp"
#include "collector/attach/linked_hooks.hpp"
#include "collector/attach/refusal.hpp"
#include "collector/attach/safe_points.hpp"
#include "collector/attach/seccomp_check.hpp"
#include "collector/old_heap/old_heap.hpp"
#include "collector/proc.hpp"
#include "query/summary/attached.hpp"

namespace memreel::collector {
namespace {

using Stopwatch = std::chrono::steady_clock;

// For a busy process to come to a moment at which it can be hooked.
constexpr auto kAttachPatience = std::chrono::seconds(10);
constexpr int kMinAttachAttempts = 8;
// An attempt that fails has paused the program too, so it runs for several times as long before the next.
constexpr int kRestPerAttempt = 3;
constexpr auto kMinRestBetweenAttempts = std::chrono::milliseconds(50);
constexpr auto kMaxRestBetweenAttempts = std::chrono::milliseconds(500);

constexpr char kOutdated[] = "it keeps changing its program, or another memreel is attaching to it";

std::string time_since(Stopwatch::time_point start) {
    return format_seconds(std::chrono::duration<double>(Stopwatch::now() - start).count());
}

// One try.
class AttachAttempt {
public:
    explicit AttachAttempt(const AttachPlan& plan)
        : plan_(plan),
          target_(*plan.options.attach_pid, plan.file),
          safe_points_(target_),
          linked_(target_, plan.allocators),
          errand_(std::in_place, target_, ring::Task::kBegin, plan.recorder_path) {
        ring::Briefing& briefing = errand_->briefing();
        plan.session.copy(briefing.session, sizeof briefing.session - 1);
        briefing.libc_malloc_begin = target_.libc_malloc.begin;
        briefing.libc_malloc_end = target_.libc_malloc.end;
        briefing.slot_wishes = linked_.wishes();
        briefing.locks_memory = std::strtoull(status_field(target_.pid, "VmLck").c_str(), nullptr, 10) != 0;
    }

    // Returns what stood in the way, if another attempt may do better.
    std::optional<std::string> run() {
        const Stopwatch::time_point stopped = Stopwatch::now();
        absl::Cleanup resume = [&] {
            if (image_ == nullptr) return;
            if (!is_hooked_) write_caveat("The attach failed, so nothing was recorded.");
            image_->resume();
        };
        std::optional<std::string> obstacle;
        std::optional<ring::Report> report;
        bool is_safe = false;
        try {
            target_.while_stopped([&](StoppedThreads& threads) {
                obstacle = reach_safe_points(threads);
                is_safe = !obstacle;
                if (is_safe) report = borrow_thread(threads);
                if (report) obstacle = obstacle_in(*report);
                if (report && !obstacle) hook_and_list(threads, *report);
            });
        } catch (const Error&) {
            if (is_safe || !target_.memory.is_gone()) throw;
            return kOutdated;
        }
        // The errand needs a lock that one of the others holds.
        if (!obstacle && !report) {
            report = errand_->await_report();
            obstacle = obstacle_in(*report);
            const auto go_on = [&](StoppedThreads& threads) {
                if (threads.refused() != 0) throw Error("one of its threads cannot be stopped; try again");
                hook_and_list(threads, *report);
            };
            if (!obstacle) target_.while_stopped(go_on, Patience::kLong);
        }
        if (obstacle) return obstacle;
        errand_.reset();
        const std::string hooking_pause = time_since(stopped + listing_time_);
        linked_.tell(*image_);

        const auto& say = plan_.options.warn;
        say(fmt::format("attached to {} ({}); hooking paused it for {}", target_.pid,
                        name_of_thread(target_.pid), hooking_pause));
        say(listing_);
        if (!unhooked_.empty()) {
            add_caveat(fmt::format("These functions could not be hooked, so their calls are not seen: {}.",
                                   absl::StrJoin(unhooked_, ", ")));
        }
        // Now that the image is no longer held, as this reads through each module.
        std::move(resume).Invoke();
        if (const std::string user = user_of_header(); !user.empty()) {
            add_caveat(
                fmt::format("{} uses memreel.h, whose heaps, marks and scopes are not seen after an attach. "
                            "Start the program "
                            "with `memreel record` to have them.",
                            user));
        }
        return std::nullopt;
    }

private:
    void write_caveat(const std::string& caveat) const {
        image_->call([caveat](ImageRecording& recording) { recording.write_caveat(caveat); });
    }

    void add_caveat(const std::string& caveat) const {
        write_caveat(caveat);
        plan_.options.warn(caveat);
    }

    // The header looks the recorder up once, by this name, and so has found none unless it was preloaded.
    std::string user_of_header() const {
        if (was_preloaded_) return {};
        for (const TargetModules::Module& module : target_.modules.all()) {
            if (module.path.find("libmemreel-") == std::string::npos &&
                target_.modules.has_constant_text(module, "memreel_recorder_1"))
                return std::string(module.file_name());
        }
        return {};
    }

    std::optional<std::string> reach_safe_points(StoppedThreads& threads) {
        if (threads.contexts().empty()) throw Error("it has ended");
        // The stacks of another program would make no sense.
        if (target_.memory.is_gone()) return kOutdated;
        if (std::optional<std::string> obstacle = safe_points_.prepare_for_errand(threads)) return obstacle;
        if (!target_.is_current()) return kOutdated;
        errand_->briefing().forbidden_calls = check_seccomp(target_, plan_.options.ignore_seccomp);
        target_.shortage.check();
        return std::nullopt;
    }

    std::optional<ring::Report> borrow_thread(StoppedThreads& threads) {
        const std::vector<ThreadContext> all = threads.contexts();
        borrowed_ = *std::ranges::find(all, safe_points_.best_to_borrow(), &ThreadContext::id);
        return errand_->run(threads, borrowed_.id);
    }

    std::optional<std::string> obstacle_in(const ring::Report& report) {
        if (report.outcome == ring::Outcome::kRecordedAlready) {
            throw Error(
                "another memreel is recording it; query that trace while it grows, or end that recording "
                "with `memreel stop TRACE`");
        }
        // Another attempt would make a second image of the same program.
        if (report.outcome != ring::Outcome::kDone &&
            plan_.image.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
            throw Error("it could not take the shared memory, as at a limit on memory or descriptors");
        if (report.outcome != ring::Outcome::kDone) return "its recorder cannot begin a session";
        if (plan_.image.wait_for(kAttachPatience) != std::future_status::ready)
            throw Error("it has connected, but cannot be recorded");
        image_ = plan_.image.get();
        return std::nullopt;
    }

    void hook_and_list(StoppedThreads& threads, const ring::Report& report) {
        // With only some hooks in place, every block would seem to leak or to be freed twice.
        const absl::Cleanup end_unless_hooked = [&] {
            if (!is_hooked_) image_->detach();
        };
        image_->set_gate(ring::Gate::kClosed);
        EntryHooks hooks(target_, report.address);
        was_preloaded_ = hooks.all().empty();
        unhooked_ = bind(threads, hooks, report.address);
        const Stopwatch::time_point hooked = Stopwatch::now();
        listing_ = list_old_blocks(threads, why_not_listed(hooks), report);
        listing_time_ = Stopwatch::now() - hooked;
        image_->set_gate(ring::Gate::kOpen);
        is_hooked_ = true;
    }

    // All but the borrowed one.
    std::vector<ThreadContext> other_threads(const StoppedThreads& threads) const {
        std::vector<ThreadContext> others = threads.contexts();
        std::erase_if(others, [&](const ThreadContext& thread) { return thread.id == borrowed_.id; });
        return others;
    }

    std::vector<std::string> bind(const StoppedThreads& threads, EntryHooks& hooks, uint64_t state) {
        const std::vector<ThreadContext> others = other_threads(threads);
        const std::vector<uint64_t> unmovable = safe_points_.interrupted_addresses(threads);
        // What is left from an earlier sampled session would make a thread skip blocks.
        for (const ThreadContext& thread : others) {
            uint64_t gap = 0;
            const uint64_t address = thread.thread_pointer + hooks.gap_offset();
            if (target_.recorder && target_.memory.read(address, &gap, sizeof gap) == sizeof gap && gap != 0)
                target_.memory.put(address, uint64_t{0});
        }
        const auto move_threads = [&](const EntryPatch& patch) {
            errand_->thread().resume_at(patch.moved(errand_->thread().resumes_at()));
            for (const ThreadContext& thread : others) {
                const std::optional<ThreadRegisters> registers = ThreadRegisters::of(thread.id);
                const uint64_t address = registers ? registers->instruction_pointer() : 0;
                if (patch.moved(address) != address) move_thread(thread.id, patch.moved(address));
            }
        };
        std::vector<std::string> unhooked = hooks.patch(move_threads, unmovable);
        for (const ring::EntryHook& hook : hooks.all()) {
            if (hook.slot != 0)
                safe_points_.add_trampoline(hook.function, Range::sized(hook.slot, kPatchSlotBytes));
        }
        linked_.patch(state, move_threads, unmovable);
        return unhooked;
    }

    // Empty if they are to be listed.
    std::string why_not_listed(const EntryHooks& hooks) const {
        if (plan_.options.sample_gap != 0) return "--sample does not list them";
        if (plan_.options.snapshots.is_off) return "--snapshot none does not list them";
        const uint64_t malloc = hooks.malloc_address();
        const bool is_libc =
            malloc != 0 ? malloc == target_.libc_function("malloc") : !safe_points_.has_other_allocator();
        if (!is_libc || safe_points_.has_own_malloc() || linked_.has_malloc_heap())
            return "only those of glibc's malloc can be listed";
        return "";
    }

    // Returns a sentence for the user.
    std::string list_old_blocks(StoppedThreads& stopped, std::string why_not, const ring::Report& report) {
        const Stopwatch::time_point began = Stopwatch::now();
        // The recorder's code lies below its variables.
        const Range recorder{report.address - plan_.file.attach_state, report.address};
        if (why_not.empty() && !safe_points_.empty_allocator(stopped, borrowed_.id, recorder))
            why_not = "a thread stayed inside the allocator; attach again to list them";
        AttachedProcess process{.threads = other_threads(stopped),
                                .recorder_areas = {{report.memory_begin, report.memory_end}},
                                .errno_offset = report.errno_address - borrowed_.thread_pointer};
        process.threads.push_back(borrowed_);
        if (why_not.empty()) {
            try {
                image_->call([&](ImageRecording& recording) { recording.list_old_blocks(process); }).get();
                return fmt::format("listing the blocks from before the attach paused it for {}",
                                   time_since(began));
            } catch (const std::exception& error) {
                why_not = error.what();
            }
        }
        const std::string caveat =
            fmt::format("{}: {}. So a double free is not noticed.", query::kOldBlocksUnknown, why_not);
        write_caveat(caveat);
        return caveat;
    }

    const AttachPlan& plan_;
    Target target_;
    SafePoints safe_points_;
    LinkedHooks linked_;
    std::optional<Errand> errand_;
    ThreadContext borrowed_;
    std::shared_ptr<Image> image_;  // once it has connected

    bool is_hooked_ = false;
    bool was_preloaded_ = false;
    std::vector<std::string> unhooked_;
    std::string listing_;
    Stopwatch::duration listing_time_{};
};

std::optional<std::string> try_to_attach(const AttachPlan& plan, int number) {
    std::optional<AttachAttempt> attempt;
    try {
        attempt.emplace(plan);
    } catch (const Error& error) {
        // A process that has only just been started may not have its libraries yet.
        if (number >= kMinAttachAttempts) throw;
        return error.what();
    }
    return attempt->run();
}

}  // namespace

void attach_to_process(const AttachPlan& plan) {
    const uint32_t pid = *plan.options.attach_pid;
    const Stopwatch::time_point deadline = Stopwatch::now() + kAttachPatience;
    for (int attempt = 1;; ++attempt) {
        const Stopwatch::time_point began = Stopwatch::now();
        // Another memreel traces it only for a moment, as for a snapshot. A debugger stays.
        std::optional<std::string> obstacle = why_traced(pid);
        const bool is_traced = obstacle.has_value();
        if (!is_traced) obstacle = try_to_attach(plan, attempt);
        if (!obstacle) return;
        if (attempt >= kMinAttachAttempts && (is_traced || Stopwatch::now() > deadline))
            throw Error("{}{}", *obstacle, is_traced ? "" : "; try again later");
        std::this_thread::sleep_for(std::clamp<Stopwatch::duration>(
            kRestPerAttempt * (Stopwatch::now() - began), kMinRestBetweenAttempts, kMaxRestBetweenAttempts));
        if (const std::optional<std::string> reason = why_not_attachable(pid)) throw Error("{}", *reason);
    }
}

}  // namespace memreel::collector
