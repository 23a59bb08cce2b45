// glibc's other names for its allocator's functions. Old programs free with `cfree`, and a program's own
// malloc often wraps `__libc_malloc`.

#include "recorder/hooks/blocks.hpp"

namespace memreel::recorder {
namespace {

constinit Next<void*(size_t)> libc_malloc{"__libc_malloc"};
constinit Next<void*(size_t, size_t)> libc_calloc{"__libc_calloc"};
constinit Next<void*(void*, size_t)> libc_realloc{"__libc_realloc"};
constinit Next<void*(size_t, size_t)> libc_memalign{"__libc_memalign"};
constinit Next<void*(size_t)> libc_valloc{"__libc_valloc"};
constinit Next<void*(size_t)> libc_pvalloc{"__libc_pvalloc"};
constinit Next<void(void*)> libc_free{"__libc_free"};
constinit Next<void(void*)> libc_cfree{"cfree"};

// A lookup takes the loader's lock, which a forked child may inherit held.
[[gnu::constructor]] void look_up_aliases() {
    [](auto&... functions) { (functions.get(), ...); }(libc_malloc, libc_calloc, libc_realloc, libc_memalign,
                                                       libc_valloc, libc_pvalloc, libc_free, libc_cfree);
}

// Whether the two names lead to the same allocator. If not, the usual name leads to a library that wraps
// glibc, such as libc_malloc_debug.so, and a call of the alias is most likely that library's, which is
// recorded already.
template <class Signature>
bool is_same(Next<Signature>& alias, Next<Signature>& usual) {
    const auto is_allocators = [](Next<Signature>& function) {
        return allocator.has_code_at(reinterpret_cast<uint64_t>(function.get()));
    };
    return alias.get() == usual.get() || (is_allocators(alias) && is_allocators(usual));
}

template <class... Parameters>
MEMREEL_INLINE void* allocate_by_alias(Next<void*(Parameters...)>& alias, Next<void*(Parameters...)>& usual,
                                       size_t size, Parameters... arguments) {
    if (!is_same(alias, usual)) return alias(arguments...);
    return allocate_block(Caller::here(), size, [&] { return alias(arguments...); });
}

MEMREEL_INLINE void free_by_alias(Next<void(void*)>& alias, void* block) {
    if (is_same(alias, allocator.free)) before_free(Caller::here(), block);
    alias(block);
}

}  // namespace

extern "C" {

MEMREEL_EXPORT void* __libc_malloc(size_t size) noexcept {
    return allocate_by_alias(libc_malloc, allocator.malloc, size, size);
}

MEMREEL_EXPORT void* __libc_calloc(size_t count, size_t size) noexcept {
    return allocate_by_alias(libc_calloc, allocator.calloc, count * size, count, size);
}

MEMREEL_EXPORT void* __libc_memalign(size_t alignment, size_t size) noexcept {
    return allocate_by_alias(libc_memalign, allocator.memalign, size, alignment, size);
}

MEMREEL_EXPORT void* __libc_valloc(size_t size) noexcept {
    return allocate_by_alias(libc_valloc, allocator.valloc, size, size);
}

MEMREEL_EXPORT void* __libc_pvalloc(size_t size) noexcept {
    return allocate_by_alias(libc_pvalloc, allocator.pvalloc, size, size);
}

MEMREEL_EXPORT void* __libc_realloc(void* old, size_t size) noexcept {
    if (!is_same(libc_realloc, allocator.realloc)) return libc_realloc(old, size);
    return reallocate_block(Caller::here(), old, size, [=] { return libc_realloc(old, size); });
}

MEMREEL_EXPORT void __libc_free(void* block) noexcept { free_by_alias(libc_free, block); }
MEMREEL_EXPORT void cfree(void* block) noexcept { free_by_alias(libc_cfree, block); }

}  // extern "C"

}  // namespace memreel::recorder
