#include "collector/attach/safe_points.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/format.hpp"
#include "collector/attach/borrowed_thread.hpp"
#include "collector/attach/entry_hooks.hpp"
#include "collector/launch/preload.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

// A thread that does little else may never be caught outside the allocator.
constexpr int kChancesToLeave = 2;
constexpr int kTriesToEmptyAllocator = 15;

constexpr auto kLoaderFunctions = std::to_array<std::string_view>(
    {"dlopen", "dlmopen", "dlclose", "dlsym", "dlvsym", "dladdr", "dladdr1", "dl_iterate_phdr"});
constexpr auto kForkFunctions = std::to_array<std::string_view>({"fork", "__register_atfork"});

// libc makes other calls while it holds its own locks, as when it starts or ends a thread.
constexpr auto kCallsWithoutLocks =
    std::to_array<int64_t>({SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64,
                            SYS_recvfrom, SYS_sendto, SYS_recvmsg, SYS_sendmsg, SYS_ppoll, SYS_pselect6,
                            SYS_epoll_pwait, SYS_clock_nanosleep, SYS_sched_yield, SYS_getrandom});

// How fit a thread is to be borrowed. One that waits for work is the least likely to hold a lock.
constexpr int kWorking = 2;
constexpr int kParked = 4;
constexpr int kIdle = 6;

bool holds(Range range, uint64_t address) { return address >= range.begin && address < range.end; }

}  // namespace

SafePoints::SafePoints(Target& target) : target_(target) {
    places_.assign(target.loader, kLoader);
    places_.assign(target.errand, kEarlierErrand);
    add_libc_places();
    add_other_allocators();
    add_earlier_trampolines();
    target.modules.prepare_walks();
}

void SafePoints::add_libc_places() {
    // The allocator's inner functions have no symbols. They lie between its own and those of the file before.
    Range allocator{target_.libc.begin, target_.libc_malloc.end};
    for (const auto& [name, range] : target_.libc_functions) {
        if (range.end <= target_.libc_malloc.begin) allocator.begin = std::max(allocator.begin, range.end);
        if (std::ranges::count(kLoaderFunctions, name) != 0) places_.assign(range, kLoader);
        if (std::ranges::count(kForkFunctions, name) != 0) places_.assign(range, kFork);
        if (name == "munmap") places_.assign(range, kUnmapping);
    }
    places_.assign(allocator, kLibcAllocator);
}

void SafePoints::add_other_allocators() {
    const std::string executable = executable_of(target_.pid);
    for (const TargetModules::Module& module : target_.modules.all()) {
        if (module.range == target_.libc || module.range == target_.loader ||
            module.path.ends_with(kRecorderName) || target_.modules.functions_of(module, "malloc").empty())
            continue;
        if (module.path == executable) {
            has_own_malloc_ = true;
        } else {
            has_other_allocator_ = true;
            places_.assign(module.range, kOtherAllocator);
        }
    }
}

// The hooks of a memreel that was killed are still in use. A thread in one of their trampolines may have
// passed the hook already, so a new session would miss its call.
void SafePoints::add_earlier_trampolines() {
    if (!target_.recorder) return;
    const EntryHooks hooks(target_, target_.recorder->begin + target_.file.attach_state);
    for (const ring::EntryHook& hook : hooks.all()) {
        if (hook.slot != 0) places_.assign(Range::sized(hook.slot, ring::kEntrySlotBytes), kRecorder);
    }
}

SafePoints::Verdict SafePoints::judge(uint32_t thread) {
    const WalkStart start = WalkStart::of(thread);
    Verdict verdict{.waits = is_waiting_in_call(thread)};
    // The finisher's copy has no unwind table. The thread is in the middle of a long transfer.
    if (holds(target_.finisher, start.pc)) {
        verdict.fitness = 1;
        return verdict;
    }
    const TargetModules::Stack stack = target_.modules.walk(start);
    bool has_passed_program = false;
    for (const TargetModules::Frame& frame : stack.frames) {
        if (frame.is_interrupted && &frame != stack.frames.data()) verdict.interrupted.push_back(frame.pc);
        const bool is_recorder = target_.recorder && holds(*target_.recorder, frame.pc);
        // The recorder's frames further out are those of hooks that may last, such as that of `system`.
        if (is_recorder && frame.is_interrupted && !holds(target_.own_finisher(), frame.pc))
            verdict.places |= kRecorder;
        if (const auto* found = places_.containing(frame.is_interrupted ? frame.pc : frame.pc - 1)) {
            verdict.places |= found->value;
            if (found->value == kLoader && has_passed_program) verdict.places |= kLoaderCallback;
        } else if (!is_recorder && !holds(target_.libc, frame.pc)) {
            has_passed_program = true;
        }
    }
    if (verdict.places == 0 && !stack.frames.empty()) verdict.fitness = fitness_of(thread, stack);
    // A sanitizer's library is the allocator, but also wraps every call that waits for work.
    if (verdict.places == kOtherAllocator && fitness_of(thread, stack) >= kIdle) verdict.fitness = 1;
    return verdict;
}

int SafePoints::fitness_of(uint32_t thread, const TargetModules::Stack& stack) const {
    const std::optional<ThreadRegisters> registers = ThreadRegisters::of(thread);
    if (!registers) return 0;
    const int64_t call = registers->system_call();
    // A stack that cannot be walked may hide anything, and may be a small one, as a goroutine's is.
    const int bonus = stack.is_whole ? 1 : 0;
    if (is_waiting_in_call(thread)) {
        // Locks wait in this way, while conditions and joins use a bit set.
        const bool may_be_lock =
            call == SYS_futex && (registers->argument(1) & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET;
        if (!may_be_lock) return (call == SYS_futex ? kParked : kIdle) + bonus;
        return has_own_malloc_ ? 0 : kWorking + bonus;
    }
    const auto is_in_libc = [&](const TargetModules::Frame& frame) { return holds(target_.libc, frame.pc); };
    if (std::ranges::all_of(stack.frames, is_in_libc)) return 0;
    if (std::ranges::count(kCallsWithoutLocks, call) != 0) return kWorking + bonus;
    // An allocator in the executable cannot be told from the rest of it.
    if (is_in_libc(stack.frames.front()) || has_own_malloc_) return 0;
    return kWorking + bonus;
}

const SafePoints::Verdict& SafePoints::verdict_on(const StoppedThreads& threads,
                                                  const ThreadContext& thread) {
    Verdict& verdict = verdicts_[thread.id];
    const bool has_signal = threads.has_signal(thread.id);
    if (verdict.registers != thread.registers || verdict.has_signal != has_signal) {
        verdict = judge(thread.id);
        verdict.registers = thread.registers;
        if (const std::optional<ThreadRegisters> now = ThreadRegisters::of(thread.id))
            verdict.instruction_pointer = now->instruction_pointer();
        verdict.has_signal = has_signal;
        if (verdict.fitness != 0 && (has_signal || !can_borrow(target_, thread.id))) verdict.fitness = 0;
    }
    return verdict;
}

void SafePoints::survey(const StoppedThreads& threads) {
    const std::vector<ThreadContext> contexts = threads.contexts();
    std::erase_if(verdicts_, [&](const auto& entry) {
        return !std::ranges::binary_search(contexts, entry.first, {}, &ThreadContext::id);
    });
    for (const ThreadContext& thread : contexts) verdict_on(threads, thread);
}

std::optional<std::string> SafePoints::prepare_for_errand(StoppedThreads& threads) {
    const auto is_fit = [](const auto& entry) { return entry.second.fitness != 0; };
    const auto why_stuck = [&]() -> std::optional<std::string> {
        if (threads.refused() == 0) return std::nullopt;
        return fmt::format("{} cannot be stopped, as when it waits for a disk or for a child of vfork",
                           counted(threads.refused(), "thread"));
    };
    if (why_stuck()) return why_stuck();
    survey(threads);
    bool has_fit_thread = std::ranges::any_of(verdicts_, is_fit);
    std::map<uint32_t, int> chances;
    threads.run_until_none([&](const ThreadContext& thread) {
        const Verdict& verdict = verdict_on(threads, thread);
        has_fit_thread = has_fit_thread || verdict.fitness != 0;
        if (!has_fit_thread || (verdict.places & (kLoaderCallback | kEarlierErrand)) != 0) return true;
        // An allocator's own threads wait in it for ever.
        const bool is_at_home = verdict.places == kOtherAllocator && (verdict.waits || verdict.fitness != 0);
        return verdict.places != 0 && !is_at_home && ++chances[thread.id] <= kChancesToLeave;
    });
    if (why_stuck()) return why_stuck();
    survey(threads);
    for (const auto& [thread, verdict] : verdicts_) {
        if ((verdict.places & (kLoaderCallback | kEarlierErrand)) == 0) continue;
        return fmt::format("its thread {} ({}) stays inside {}", thread, name_of_thread(thread),
                           (verdict.places & kEarlierErrand) != 0
                               ? "an earlier attach"
                               : "code that the dynamic loader has called, such as a library's constructor");
    }
    if (std::ranges::any_of(verdicts_, is_fit)) return std::nullopt;
    return "none of its threads comes to a point where it is sure to hold no lock of malloc or libc";
}

uint32_t SafePoints::best_to_borrow() const {
    return std::ranges::max_element(verdicts_, {}, [](const auto& entry) { return entry.second.fitness; })
        ->first;
}

void SafePoints::add_trampoline(uint64_t function, Range slot) {
    const auto* found = places_.containing(function);
    if (found == nullptr) return;
    const Place place = found->value;
    places_.assign(slot, place);
    std::erase_if(verdicts_,
                  [](const auto& entry) { return entry.second.places == 0 && !entry.second.waits; });
}

bool SafePoints::empty_allocator(StoppedThreads& threads, uint32_t borrowed, Range recorder) {
    const auto waits_for_arena = [](const auto& entry) {
        return (entry.second.places & kLibcAllocator) != 0 && entry.second.waits;
    };
    const auto must_run = [&](const ThreadContext& thread) {
        if (thread.id == borrowed) return false;
        const Verdict& verdict = verdict_on(threads, thread);
        const unsigned places = verdict.places;
        // It may be on its way to munmap, or may have passed a hook just before the session began.
        if (!verdict.waits && holds(recorder, verdict.instruction_pointer)) return true;
        // fork holds the locks of all arenas for a while.
        return (places & (kLibcAllocator | kUnmapping)) != 0 ||
               (places == kFork && std::ranges::any_of(verdicts_, waits_for_arena));
    };
    for (int tries = 0; tries < kTriesToEmptyAllocator; ++tries) {
        if (threads.run_until_none(must_run)) return threads.refused() == 0;
    }
    return false;
}

std::vector<uint64_t> SafePoints::interrupted_addresses(const StoppedThreads& threads) {
    survey(threads);
    std::vector<uint64_t> addresses;
    for (const auto& [thread, verdict] : verdicts_)
        addresses.insert(addresses.end(), verdict.interrupted.begin(), verdict.interrupted.end());
    return addresses;
}

}  // namespace memreel::collector
