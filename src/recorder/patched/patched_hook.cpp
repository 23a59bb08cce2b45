#include "recorder/patched/patched_hook.hpp"

#include <unwind.h>

#include <utility>

#include "recorder/hooks/allocator_call.hpp"
#include "recorder/hooks/extension_hooks.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/session/open_call.hpp"

namespace memreel::recorder {
namespace {

using ring::Effect;
using ring::PatchedFunction;
using ring::Signature;

// The outermost call of a pool's function that the thread is in.
struct PoolCall {
    // A longjmp may have left the call. It is taken to be open while its frame lies a little further up the
    // stack, and looks as it did.
    bool is_open_around(const PatchedFrame& inner) const {
        constexpr uint64_t kMaxDistance = 32 << 10;
        return address_of(frame) - address_of(&inner) - 1 < kMaxDistance && frame->function == function;
    }

    const PatchedFrame* frame = nullptr;
    const PatchedFunction* function = nullptr;
};

constinit thread_local PoolCall pool_call;
// What `local.gap` was when sampling was paused, or 0.
constinit thread_local uint64_t paused_gap = 0;

enum class PoolArgument : uint8_t { kUnknown, kAbsent, kFirst };
constinit std::array<std::atomic<PoolArgument>, ring::kMaxPools> pool_arguments{};

// What an allocator takes from another must not get a second chance to be sampled.
MEMREEL_INLINE bool pause_sampling() {
    if (local.gap == 0 || paused_gap != 0) return false;
    paused_gap = std::exchange(local.gap, UINT64_MAX);
    return true;
}

MEMREEL_INLINE void resume_sampling() {
    // A detach clears the gap meanwhile.
    if (const uint64_t gap = std::exchange(paused_gap, 0); gap != 0 && local.gap != 0) local.gap = gap;
}

template <class Call>
MEMREEL_INLINE auto run_as_allocator(OpenCall open, Call call) {
    open.frame = address_of(&open);
    const OpenCall outer = std::exchange(open_call, open);
    const bool has_paused = pause_sampling();
    const bool was_in_program = local.activity == Activity::kProgram;
    if (was_in_program) local.activity = Activity::kAllocator;
    const auto result = call();
    if (was_in_program) local.activity = Activity::kProgram;
    if (has_paused) resume_sampling();
    open_call = outer;
    return result;
}

// Nothing tells how many arguments there are, so this may reach past the top of a fiber's stack.
[[gnu::noinline]] void call_with_stack_arguments(CallRegisters& registers, const PatchedFrame& frame) {
    const uint64_t first = frame.caller().sp;
    const uint64_t next_page = (first + ring::kMinPageBytes - 1) & ~(ring::kMinPageBytes - 1);
    if (next_page - first >= sizeof(StackArguments) || is_readable(next_page))
        return memreel_call_patched(registers, frame.function->original,
                                    reinterpret_cast<StackArguments*>(first));
    StackArguments words{};
    std::memcpy(words.data(), block_at(first), next_page - first);
    memreel_call_patched(registers, frame.function->original, &words);
}

MEMREEL_INLINE Word call_original(CallRegisters& registers, const PatchedFrame& frame) {
    if (frame.function->may_have_stack_arguments) {
        call_with_stack_arguments(registers, frame);
    } else {
        memreel_call_patched(registers, frame.function->original, nullptr);
    }
    return registers.result();
}

MEMREEL_INLINE OpenCall open_call_of(const PatchedFunction& function, const Signature& signature,
                                     const Arguments& arguments) {
    return {.throwing_size = function.may_throw ? size_asked(signature, arguments.data()) : 0,
            .may_wrap_malloc = function.may_wrap_malloc};
}

// `call_real` calls the original function and returns its result. A call that has failed may be tried again.
template <class Call>
MEMREEL_INLINE void record_in_malloc_heap(const Signature& signature, const Arguments& arguments,
                                          const PatchedFrame& frame, Call call_real) {
    const OpenCall open = open_call_of(*frame.function, signature, arguments);
    record_allocator_call(
        signature, frame.caller(), arguments,
        Unwinding::kReleasesGuard, [&]() __attribute__((always_inline)) {
            return run_as_allocator(open, call_real);
        });
}

// An operator new that fails runs the program's handler, which frees memory, and then allocates an exception.
// Neither is the block that was asked for.
bool is_beside_failing_new(const Signature& signature, const Arguments& arguments) {
    if (open_call.throwing_size == 0 || local.activity != Activity::kAllocator) return false;
    return signature.effect == Effect::kFree ||
           (signature.effect == Effect::kAllocate &&
            size_asked(signature, arguments.data()) < open_call.throwing_size);
}

// For a call of any signature, by any caller. Returns false if it is part of an outer one, and is left to go
// on by itself.
template <class Call>
MEMREEL_INLINE bool serve_in_malloc_heap(const Arguments& arguments, const PatchedFrame& frame,
                                         Call call_real) {
    const Signature& signature = frame.function->signature;
    const bool is_nested = open_call.has_called(frame.caller().sp);
    if (is_nested && !is_beside_failing_new(signature, arguments)) return false;
    OpenCall failing;
    if (is_nested) [[unlikely]] {
        failing = std::exchange(open_call, {});
        local.activity = Activity::kProgram;
    }
    record_in_malloc_heap(signature, arguments, frame, call_real);
    if (is_nested) [[unlikely]] {
        local.activity = Activity::kAllocator;
        open_call = failing;
    }
    return true;
}

MEMREEL_INLINE ResultPair call_by_abi(const PatchedFrame& frame, const Arguments& arguments) {
    using Original = ResultPair(Word, Word, Word, Word, Word, Word);
    return reinterpret_cast<Original*>(frame.function->original)(arguments[0], arguments[1], arguments[2],
                                                                 arguments[3], arguments[4], arguments[5]);
}

constexpr Signature kAllocationSignature = Signature::of(Effect::kAllocate, "s");
constexpr Signature kFreeSignature = Signature::of(Effect::kFree, "p");

// Whether the program itself is the caller, and not an allocator, the recorder or a handler that interrupts
// them.
MEMREEL_INLINE bool is_outermost_call() {
    return open_call.frame == 0 && local.activity == Activity::kProgram;
}

// Whether sampling passes over the call, in which case it has counted its bytes.
MEMREEL_INLINE bool is_skipped(const Signature& signature, const Arguments& arguments) {
    const Effect effect = signature.effect;
    const bool frees = effect == Effect::kFree || effect == Effect::kReallocate;
    if (!frees && effect != Effect::kAllocate && effect != Effect::kAllocateOut) return false;
    if (frees && !was_skipped_by_sampling(without_tag(arguments[signature.block]))) return false;
    return effect == Effect::kFree || skip_by_sampling(size_asked(signature, arguments.data()));
}

// Nearly all calls of a sampled program end here. It is run_as_allocator with no outer state to keep.
MEMREEL_INLINE ResultPair pass_unsampled(const Signature& signature, const Arguments& arguments,
                                         const PatchedFrame& frame) {
    open_call = open_call_of(*frame.function, signature, arguments);
    open_call.frame = address_of(&frame);
    const bool has_paused = pause_sampling();
    local.activity = Activity::kAllocator;
    const ResultPair result = call_by_abi(frame, arguments);
    local.activity = Activity::kProgram;
    if (has_paused) resume_sampling();
    open_call = {};
    return result;
}

// With a constant signature, the compiler leaves only what the preloaded hook would run.
template <const Signature& Constant>
[[gnu::noinline, gnu::flatten]] ResultPair record_outermost(Word a, Word b, Word c, Word d, Word e, Word f,
                                                            const PatchedFrame& frame) {
    const Arguments arguments{a, b, c, d, e, f};
    ResultPair result{};
    record_in_malloc_heap(Constant, arguments, frame,
                          [&] { return (result = call_by_abi(frame, arguments)).first; });
    return result;
}

// No block is as large as most addresses. Those of a program that is not position-independent are low.
bool looks_like_address(Word value) { return value >> 40 != 0 || (value >> 22 != 0 && is_readable(value)); }

// The arguments as the signature counts them, or null if it is not known yet whether a pool comes first.
const Word* pool_arguments_of(const PatchedFunction& function, const Arguments& arguments) {
    if (!function.may_take_pool) return arguments.data();
    std::atomic<PoolArgument>& known = pool_arguments[function.pool];
    if (known.load(std::memory_order_relaxed) == PoolArgument::kUnknown) {
        if (function.signature.effect != Effect::kAllocate) return nullptr;
        known = looks_like_address(arguments[function.signature.size]) ? PoolArgument::kFirst
                                                                       : PoolArgument::kAbsent;
    }
    return arguments.data() + (known.load(std::memory_order_relaxed) == PoolArgument::kFirst ? 1 : 0);
}

// One address can be a block of several heaps.
MEMREEL_INLINE uint64_t pool_key(uint8_t pool, Word block) { return block ^ (pool + 1) * 0xc2b2ae3d27d4eb4f; }

// Returns whether the block was recorded.
bool begin_pool_call(const PatchedFunction& function, const Caller& caller, Word old) {
    if (session.sampling() && (old == 0 || was_skipped_by_sampling(pool_key(function.pool, old))))
        return false;
    const ReentrancyGuard guard(ReentrancyGuard::Nested::kRecord);
    if (!guard) return false;
    const bool had_old = old != 0 && forget_block(pool_key(function.pool, old));
    if (function.signature.effect != Effect::kFree) {
        guard->ring.write(Kind::kPoolCall, 0, function.pool, had_old ? old : 0);
    } else if (had_old) {
        guard->ring.write(Kind::kPoolFree, guard->stack_of(caller), function.pool, old);
    }
    return had_old;
}

void end_pool_call(uint8_t pool, const Caller& caller, Word old, Word block, size_t size) {
    const bool is_skipped = block != 0 && skip_by_sampling(size);
    if (old == 0 && is_skipped && was_skipped_by_sampling(pool_key(pool, block))) return;
    const ReentrancyGuard guard(ReentrancyGuard::Nested::kRecord);
    if (!guard) return;
    const uint32_t stack = guard->stack_of(caller);
    if (session.sampling()) {
        // A pool that is reset gives out its addresses again without freeing them.
        if (block != 0 && forget_block(pool_key(pool, block)))
            guard->ring.write(Kind::kPoolFree, stack, pool, block);
        if (block == 0 && size != 0 && old != 0)
            session.sampled.add(pool_key(pool, old), session.threads().memory());
    }
    const bool has_new = block != 0 && !is_skipped && keep_block(*guard, pool_key(pool, block));
    guard->ring.write(Kind::kPoolResult, stack, pool, old, has_new ? block : 0,
                      has_new || block == 0 ? size : 0);
}

// A pool's functions are the program's own code, which may do anything, so no guard is held around them.
// Returns false if the call is left to go on by itself.
bool serve_in_pool(CallRegisters& registers, const PatchedFrame& frame) {
    const PatchedFunction& function = *frame.function;
    const bool is_nested = pool_call.is_open_around(frame);
    if (is_nested && pool_call.function->pool == function.pool) return false;
    if (!is_nested && pool_call.frame != nullptr) resume_sampling();
    const Arguments passed = registers.arguments;
    const Word* arguments = pool_arguments_of(function, passed);
    if (arguments == nullptr) return false;

    const Signature& signature = function.signature;
    const Word old = signature.block != Signature::kNone ? without_tag(arguments[signature.block]) : 0;
    auto* out = signature.effect == Effect::kAllocateOut ? reinterpret_cast<Word*>(arguments[signature.out])
                                                         : nullptr;
    const bool had_old = begin_pool_call(function, frame.caller(), old);

    const PoolCall outer = std::exchange(pool_call, {&frame, &function});
    const bool has_paused = pause_sampling();
    const Word result = call_original(registers, frame);
    if (has_paused) resume_sampling();
    pool_call = is_nested ? outer : PoolCall{};

    if (signature.effect != Effect::kFree) {
        end_pool_call(function.pool, frame.caller(), had_old ? old : 0,
                      without_tag(out != nullptr ? *out : result), size_asked(signature, arguments));
    }
    return true;
}

// Calls the library behind the preloaded hooks as an allocator that may use patched functions.
template <auto Member, class Function>
struct Enclosed;

template <auto Member, class Result, class... Parameters>
struct Enclosed<Member, Result(Parameters...)> {
    static inline Result (*enclosed_function)(Parameters...) = nullptr;

    static Result call(Parameters... arguments) {
        return static_cast<Result>(run_as_allocator({.may_wrap_malloc = true}, [&] {
            if constexpr (std::is_void_v<Result>) {
                return enclosed_function(arguments...), 0;
            } else {
                return enclosed_function(arguments...);
            }
        }));
    }
};

template <auto Member>
void enclose() {
    auto& next = allocator.*Member;
    using Wrapper = Enclosed<Member, std::remove_pointer_t<decltype(next.get())>>;
    if (next.get() == nullptr || next.get() == &Wrapper::call) return;
    Wrapper::enclosed_function = next.get();
    next.bind(reinterpret_cast<uint64_t>(&Wrapper::call));
}

}  // namespace

ResultPair memreel_serve_allocation(Word size, Word b, Word c, Word d, Word e, Word f,
                                    const PatchedFrame& frame) {
    if (!is_outermost_call()) [[unlikely]] {
        return memreel_serve_by_abi(size, b, c, d, e, f, frame);
    }
    if (skip_by_sampling(size)) return pass_unsampled(kAllocationSignature, {size, b, c, d, e, f}, frame);
    return record_outermost<kAllocationSignature>(size, b, c, d, e, f, frame);
}

ResultPair memreel_serve_free(Word block, Word b, Word c, Word d, Word e, Word f, const PatchedFrame& frame) {
    if (!is_outermost_call()) [[unlikely]] {
        return memreel_serve_by_abi(block, b, c, d, e, f, frame);
    }
    if (was_skipped_by_sampling(without_tag(block)))
        return pass_unsampled(kFreeSignature, {block, b, c, d, e, f}, frame);
    return record_outermost<kFreeSignature>(block, b, c, d, e, f, frame);
}

[[gnu::noinline]] ResultPair memreel_serve_by_abi(Word a, Word b, Word c, Word d, Word e, Word f,
                                                  const PatchedFrame& frame) {
    const Arguments arguments{a, b, c, d, e, f};
    if (const Signature& signature = frame.function->signature;
        is_outermost_call() && is_skipped(signature, arguments))
        return pass_unsampled(signature, arguments, frame);
    ResultPair result{};
    const auto call_real = [&] { return (result = call_by_abi(frame, arguments)).first; };
    if (!serve_in_malloc_heap(arguments, frame, call_real)) call_real();
    return result;
}

bool memreel_serve_patched(CallRegisters& registers, const PatchedFrame& frame) {
    if (frame.function->pool != PatchedFunction::kMallocHeap) return !serve_in_pool(registers, frame);
    const Arguments arguments = registers.arguments;
    return !serve_in_malloc_heap(arguments, frame, [&] {
        registers.arguments = arguments;
        return call_original(registers, frame);
    });
}

// The unwinder calls a frame's personality routine as it passes. This one needs nothing of the C++ runtime.
extern "C" [[gnu::used]] MEMREEL_HIDDEN _Unwind_Reason_Code
memreel_patched_personality(int, _Unwind_Action actions) {
    if ((actions & _UA_CLEANUP_PHASE) != 0) memreel_leave_patched();
    return _URC_CONTINUE_UNWIND;
}

// The calls further out, if they catch the exception, put back their own state when they return.
void memreel_leave_patched() {
    if (std::exchange(open_call, {}).frame != 0 && local.activity == Activity::kAllocator) {
        local.activity = Activity::kProgram;
        local.is_reallocating = false;
    }
    pool_call = {};
    resume_sampling();
}

void expect_patched_calls_from_malloc() {
    const Definition first = find_definition("malloc");
    if (module_defines(first.module, "gnu_get_libc_version") ||
        is_in_extended_allocator(address_of(first.address)))
        return;
    enclose<&Allocator::malloc>();
    enclose<&Allocator::free>();
    enclose<&Allocator::calloc>();
    enclose<&Allocator::realloc>();
    enclose<&Allocator::memalign>();
    enclose<&Allocator::aligned_alloc>();
    enclose<&Allocator::posix_memalign>();
    enclose<&Allocator::valloc>();
    enclose<&Allocator::pvalloc>();
}

}  // namespace memreel::recorder
