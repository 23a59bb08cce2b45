#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "recorder/attach/entry_hooks.hpp"
#include "recorder/linking/dynamic_symbols.hpp"
#include "recorder/system.hpp"

namespace memreel::recorder {

// The function that the program would call without the recorder, looked up on first use.
template <class Signature>
class Next;

template <class Result, class... Parameters>
class Next<Result(Parameters...)> {
public:
    using Function = Result(Parameters...);

    constexpr explicit Next(const char* name) : name_(name) {}

    MEMREEL_INLINE Result operator()(Parameters... arguments) {
        Function* function = function_.load(std::memory_order_relaxed);
        // Both are tail calls, so a hook that only passes a call on needs no stack frame.
        return function != nullptr ? function(arguments...) : look_up_and_call(arguments..., *this);
    }

    const char* name() const { return name_; }

    // For a function whose entry is patched: calls go to the trampoline at `original` from now on.
    void bind(uint64_t original) { function_.store(reinterpret_cast<Function*>(original)); }

    // Null if nothing defines it.
    MEMREEL_INLINE Function* get() {
        Function* function = function_.load(std::memory_order_relaxed);
        return function != nullptr ? function : look_up();
    }

private:
    [[gnu::noinline, gnu::cold]] Function* look_up() {
        auto* function = reinterpret_cast<Function*>(past_patch(find_definition(name_).address));
        function_.store(function, std::memory_order_relaxed);
        return function;
    }

    [[gnu::noinline, gnu::cold]] static Result look_up_and_call(Parameters... arguments, Next& next) {
        return next.look_up()(arguments...);
    }

    const char* name_;
    std::atomic<Function*> function_{};
};

// The allocator behind the hooks.
struct Allocator {
    Next<void*(size_t)> malloc{"malloc"};
    Next<void(void*)> free{"free"};
    Next<void*(size_t, size_t)> calloc{"calloc"};
    Next<void*(void*, size_t)> realloc{"realloc"};
    Next<void*(size_t, size_t)> memalign{"memalign"};
    Next<void*(size_t, size_t)> aligned_alloc{"aligned_alloc"};
    Next<int(void**, size_t, size_t)> posix_memalign{"posix_memalign"};
    Next<void*(size_t)> valloc{"valloc"};
    Next<void*(size_t)> pvalloc{"pvalloc"};

    // To be called early: a lookup takes a lock of the loader, which a forked child may inherit held.
    void look_up_all();
    // Whether the address lies in the allocator's own library.
    bool has_code_at(uint64_t address);
};

extern MEMREEL_HIDDEN constinit Allocator allocator;

}  // namespace memreel::recorder
