#pragma once

// Records a call of any function of an allocator, by its signature, in the malloc heap.

#include <array>

#include "recorder/hooks/blocks.hpp"
#include "ring/signature.hpp"

namespace memreel::recorder {

using Arguments = std::array<Word, ring::kRegisterArguments>;

// Whether an exception that leaves the real function gives back the guard on its way.
enum class Unwinding : bool { kLeaksGuard, kReleasesGuard };

inline MEMREEL_HIDDEN constinit std::atomic<bool> warned_of_unnamed;

inline void* block_at(Word address) { return reinterpret_cast<void*>(address); }

// SIZE_MAX if it overflows.
MEMREEL_INLINE size_t size_asked(const ring::Signature& signature, const Word* arguments) {
    size_t size = signature.fixed_size;
    for (const int8_t factor : {signature.size, signature.count}) {
        if (factor != ring::Signature::kNone && __builtin_mul_overflow(size, arguments[factor], &size))
            return SIZE_MAX;
    }
    return size;
}

// The bytes of a text, with its terminator.
template <class Letter>
size_t text_bytes(const void* text) {
    size_t count = 0;
    while (text != nullptr && static_cast<const Letter*>(text)[count++] != 0) {
    }
    return count * sizeof(Letter);
}

// `call_real` makes the call and returns its result.
template <class Call>
MEMREEL_INLINE void record_allocator_call(const ring::Signature& signature, const Caller& caller,
                                          const Arguments& arguments, Unwinding unwinding, Call call_real) {
    using enum ring::Effect;
    void* old = signature.block != ring::Signature::kNone ? block_at(arguments[signature.block]) : nullptr;
    size_t size = size_asked(signature, arguments.data());
    auto** out = static_cast<void**>(block_at(arguments[signature.out]));
    const auto call = [&] { return block_at(call_real()); };
    const auto call_with_out = [&] { return static_cast<int>(call_real()) == 0 ? *out : nullptr; };
    // A block that is recorded after the real call, rather than around it.
    void* block = nullptr;
    switch (signature.effect) {
        case kAllocate:
        case kAllocateOut: {
            const auto allocate = [&] { return signature.effect == kAllocate ? call() : call_with_out(); };
            if (unwinding == Unwinding::kReleasesGuard) return void(allocate_block(caller, size, allocate));
            if ((block = allocate()) == nullptr) record_failure(Kind::kFailedMalloc, caller, size);
            break;
        }
        case kCopyTextOut: size = text_bytes<char>(block = call_with_out()); break;
        case kCopyText: size = text_bytes<char>(block = call()); break;
        case kCopyWideText: size = text_bytes<wchar_t>(block = call()); break;
        case kResolvePath: {
            // It has libc allocate a first copy, and frees that by a call that passes no hook.
            const ReentrancyGuard guard;
            void* path = guard ? guard.call_allocator(call) : call();
            if (old == nullptr) size = text_bytes<char>(block = path);
            break;
        }
        case kReallocateOut:
            reallocate_block(caller, out != nullptr ? *out : nullptr, size, call_with_out);
            break;
        case kReallocate: reallocate_block(caller, old, size, call); break;
        case kResize:
            // A block that cannot grow in place is no failed allocation.
            try_reallocate_block(caller, old, size, [&] { return call_real() >= size ? old : nullptr; });
            break;
        case kReplace:
        case kFree:
            if (!was_skipped_by_sampling(address_of(old))) before_free(caller, old);
            if (void* result = call(); signature.effect == kReplace) block = result;
            break;
        case kFreeUnnamed:
            if (const ReentrancyGuard guard; guard && !warned_of_unnamed.exchange(true)) {
                guard->ring.write_with_text(
                    Kind::kCaveat, 0, {},
                    {"mi_heap_destroy frees blocks without naming them, so they stay live in the trace."});
            }
            [[fallthrough]];
        case kMapMemory: call();
    }
    if (block != nullptr) allocate_block(caller, size, [=] { return block; });
}

}  // namespace memreel::recorder
