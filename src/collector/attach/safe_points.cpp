#include "collector/attach/safe_points.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "collector/attach/borrowed_thread.hpp"
#include "collector/launch/preload.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

constexpr char kInAllocator[] = "the allocator";
constexpr char kInLoader[] = "the dynamic loader";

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
    hazards_.assign(target.loader, {kInLoader});
    // The errand of a memreel that was killed may not be over yet.
    hazards_.assign(target.errand, {"an earlier attach"});
    add_libc_hazards();
    add_other_allocators();
    target.modules.prepare_walks();
}

void SafePoints::add_libc_hazards() {
    // The allocator's inner functions have no symbols. They lie between its own and those of the file before.
    Range allocator{target_.libc.begin, target_.libc_malloc.end};
    for (const auto& [name, range] : target_.libc_functions) {
        if (range.end <= target_.libc_malloc.begin) allocator.begin = std::max(allocator.begin, range.end);
        if (std::ranges::count(kLoaderFunctions, name) != 0) hazards_.assign(range, {kInLoader});
        if (std::ranges::count(kForkFunctions, name) != 0) hazards_.assign(range, {"fork"});
    }
    hazards_.assign(allocator, {kInAllocator});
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
            hazards_.assign(module.range, {kInAllocator, true});
        }
    }
}

SafePoints::Verdict SafePoints::judge(uint32_t thread, bool has_signal) {
    const std::vector<uint64_t> registers = dwarf_registers_of(thread);
    // The finisher's copy has no unwind table. The thread is in the middle of a long transfer.
    if (holds(target_.finisher, registers.back()))
        return {.fitness = has_signal || (target_.has_shadow_stack && !is_waiting_in_call(thread)) ? 0 : 1};
    const TargetModules::Stack stack = target_.modules.walk(registers);
    const bool waits = is_waiting_in_call(thread);
    Verdict verdict;
    bool is_in_allocator = false;
    for (const TargetModules::Frame& frame : stack.frames) {
        if (frame.is_interrupted && &frame != stack.frames.data()) verdict.interrupted.push_back(frame.pc);
        // The recorder's frames further out are those of hooks that may last, such as that of `system`.
        if (frame.is_interrupted && !waits && target_.recorder && holds(*target_.recorder, frame.pc))
            verdict.hazard = "the recorder";
        const auto* found = hazards_.containing(frame.is_interrupted ? frame.pc : frame.pc - 1);
        if (found == nullptr) continue;
        if (waits && found->value.is_harmless_while_waiting) {
            is_in_allocator = true;
        } else {
            verdict.hazard = found->value.name;
        }
    }
    if (verdict.hazard == nullptr && !has_signal && !stack.frames.empty()) {
        verdict.fitness = fitness_of(thread, stack);
        // A sanitizer's library is the allocator, but also wraps every call that waits for work.
        if (is_in_allocator) verdict.fitness = verdict.fitness >= kIdle ? 1 : 0;
    }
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
    if (is_in_libc(stack.frames.front()) || has_own_malloc_ || (target_.has_shadow_stack && call < 0))
        return 0;
    return kWorking + bonus;
}

bool SafePoints::reach(StoppedThreads& threads, std::optional<uint32_t> borrowed) {
    verdicts_.clear();
    bool has_fit_thread = borrowed.has_value();
    const auto verdict_on = [&](const ThreadContext& thread) -> const Verdict& {
        Verdict& verdict = verdicts_[thread.id];
        const bool has_signal = threads.has_signal(thread.id);
        if (verdict.registers != thread.registers || verdict.has_signal != has_signal) {
            verdict = judge(thread.id, has_signal);
            verdict.registers = thread.registers;
            verdict.has_signal = has_signal;
        }
        has_fit_thread = has_fit_thread || verdict.fitness != 0;
        return verdict;
    };
    if (!borrowed) std::ranges::for_each(threads.contexts(), verdict_on);
    const bool is_reached = threads.run_until_none([&](const ThreadContext& thread) {
        return thread.id != borrowed && (verdict_on(thread).hazard != nullptr || !has_fit_thread);
    });
    // Some may have ended meanwhile.
    const std::vector<ThreadContext> left = threads.contexts();
    std::erase_if(verdicts_, [&](const auto& entry) {
        return !std::ranges::binary_search(left, entry.first, {}, &ThreadContext::id);
    });
    return is_reached && threads.refused() == 0 &&
           (borrowed ||
            std::ranges::any_of(verdicts_, [](const auto& entry) { return entry.second.fitness != 0; }));
}

uint32_t SafePoints::best_to_borrow() const {
    return std::ranges::max_element(verdicts_, {}, [](const auto& entry) { return entry.second.fitness; })
        ->first;
}

std::string SafePoints::obstacle() const {
    for (const auto& [thread, verdict] : verdicts_) {
        if (verdict.hazard != nullptr)
            return fmt::format("its thread {} ({}) stays inside {}", thread, name_of_thread(thread),
                               verdict.hazard);
    }
    return "none of its threads comes to a point where it is sure to hold no lock of malloc or libc";
}

std::vector<uint64_t> SafePoints::interrupted_addresses() const {
    std::vector<uint64_t> addresses;
    for (const auto& [thread, verdict] : verdicts_)
        addresses.insert(addresses.end(), verdict.interrupted.begin(), verdict.interrupted.end());
    return addresses;
}

}  // namespace memreel::collector
