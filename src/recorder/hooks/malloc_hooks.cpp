#include <link.h>
#include <malloc.h>

#include <cstdlib>

#include <bit>
#include "recorder/hooks/blocks.hpp"
#include "recorder/linking/libc_redirect.hpp"
#include "recorder/linking/linkage.hpp"
#include "recorder/linking/module_finder.hpp"

using namespace memreel::recorder;

namespace {

uint64_t loader_base = 0;
uint64_t loader_bytes = 0;
std::atomic<bool> warned_of_namespace;

[[gnu::constructor]] void find_loader() {
    const Extent loader = loader_extent();
    loader_base = loader.begin;
    loader_bytes = loader.end - loader.begin;
}

MEMREEL_INLINE bool is_loader(const void* caller) { return address_of(caller) - loader_base < loader_bytes; }

[[gnu::noinline, gnu::cold]] void loader_allocates() {
    redirect_libc_allocator();
    if (const ReentrancyGuard guard; guard) session.code_requests.keep_newest_library(guard->ring);
}

// dlopen allocates before it binds a symbol: with calloc if the library is new, and else with malloc.
MEMREEL_INLINE void notice_dlopen() {
    if (is_loader(__builtin_return_address(0))) [[unlikely]] {
        loader_allocates();
    }
}

// The loader frees a module's records right after unmapping it, and under its lock. So this sees
// glibc's own unloads too, and does so before another module can take the addresses.
[[gnu::noinline, gnu::cold]] void loader_frees() {
    const ReentrancyGuard guard;
    if (!guard) return;
    session.sweep_modules(*guard);
    // The loader raises this version to tell debuggers that there is a second namespace.
    if (module_list().r_version > 1 && !warned_of_namespace.exchange(true)) {
        guard->ring.write_with_text(
            Kind::kCaveat, 0, {},
            {"Libraries that were loaded with dlmopen have their own malloc, which is not seen."});
    }
}

// Any thread may be the first to ask, so the answer and whether there is one are a single variable.
bool program_has_realloc() {
    enum class Owner : uint8_t { kUnknown, kProgram, kLibrary };
    static constinit std::atomic<Owner> owner_of_realloc;
    if (owner_of_realloc == Owner::kUnknown) {
        const bool is_own = find_definition("realloc", Among::kBeforeRecorder).address != nullptr;
        owner_of_realloc = is_own ? Owner::kProgram : Owner::kLibrary;
    }
    return owner_of_realloc == Owner::kProgram;
}

MEMREEL_INLINE size_t saturated_product(size_t count, size_t each) {
    size_t size = 0;
    return __builtin_mul_overflow(count, each, &size) ? SIZE_MAX : size;
}

// The exported hooks end in a tail call of these, so their caller is still the program. That way a call which
// sampling skips sets up no stack frame.

[[gnu::noinline]] void* record_malloc(size_t size) {
    notice_dlopen();
    return allocate_block(Caller::here(), size, [=] { return allocator.malloc(size); });
}

[[gnu::noinline]] void* record_calloc(size_t count, size_t size) {
    return allocate_block(Caller::here(), saturated_product(count, size),
                          [=] { return allocator.calloc(count, size); });
}

[[gnu::noinline]] void* record_realloc(void* old, size_t size) {
    return reallocate_block(Caller::here(), old, size, [=] { return allocator.realloc(old, size); });
}

[[gnu::noinline]] void record_free(void* block) {
    if (is_loader(__builtin_return_address(0))) [[unlikely]] {
        loader_frees();
    }
    free_block(Caller::here(), block);
}

}  // namespace

extern "C" {

MEMREEL_EXPORT void* malloc(size_t size) noexcept {
    return skip_by_sampling(size) ? allocator.malloc(size) : record_malloc(size);
}

MEMREEL_EXPORT void* calloc(size_t count, size_t size) noexcept {
    notice_dlopen();
    return skip_by_sampling(saturated_product(count, size)) ? allocator.calloc(count, size)
                                                            : record_calloc(count, size);
}

MEMREEL_EXPORT void free(void* block) noexcept {
    was_skipped_by_sampling(address_of(block)) && !is_loader(__builtin_return_address(0))
        ? allocator.free(block)
        : record_free(block);
}

MEMREEL_EXPORT void* realloc(void* old, size_t size) noexcept {
    return was_skipped_by_sampling(address_of(old)) && skip_by_sampling(size) ? allocator.realloc(old, size)
                                                                              : record_realloc(old, size);
}

MEMREEL_EXPORT void* reallocarray(void* old, size_t count, size_t each) noexcept {
    size_t size = 0;
    if (__builtin_mul_overflow(count, each, &size)) {
        errno = ENOMEM;
        record_failure(Kind::kFailedMalloc, Caller::here(), SIZE_MAX);
        return nullptr;
    }
    // A program with a realloc of its own expects it to be used, as libc would.
    if (program_has_realloc()) {
        static constinit Next<void*(void*, size_t, size_t)> next{"reallocarray"};
        return next(old, count, each);
    }
    return reallocate_block(Caller::here(), old, size, [=] { return allocator.realloc(old, size); });
}

MEMREEL_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
    return allocate_block(Caller::here(), size, [=] { return allocator.memalign(alignment, size); });
}

MEMREEL_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
    return allocate_block(Caller::here(), size, [=] { return allocator.aligned_alloc(alignment, size); });
}

MEMREEL_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
    // It sets no errno for a bad alignment, so that failure would pass for a lack of memory.
    if (!std::has_single_bit(alignment) || alignment < sizeof(void*))
        return allocator.posix_memalign(block, alignment, size);
    int error = 0;
    allocate_block(Caller::here(), size, [&] {
        error = allocator.posix_memalign(block, alignment, size);
        return error == 0 ? *block : nullptr;
    });
    return error;
}

MEMREEL_EXPORT void* valloc(size_t size) noexcept {
    return allocate_block(Caller::here(), size, [=] { return allocator.valloc(size); });
}

MEMREEL_EXPORT void* pvalloc(size_t size) noexcept {
    return allocate_block(Caller::here(), size, [=] { return allocator.pvalloc(size); });
}

// C23. These go through whichever `free` the program uses, as libc may not have them.
MEMREEL_EXPORT void free_sized(void* block, size_t) noexcept { free(block); }
MEMREEL_EXPORT void free_aligned_sized(void* block, size_t, size_t) noexcept { free(block); }

}  // extern "C"
