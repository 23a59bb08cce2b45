/* Tells memreel about a program's own allocators, marks and scopes. Valid as C99 and as C++.
 *
 * There is no library to link. Outside a recording each call is one predictable branch, and with
 * MEMREEL_DISABLE defined it compiles to nothing. All functions may be called from any thread.
 * Strings are copied, up to 4,096 bytes. Wrong use is reported as an anomaly and harms nothing. */
#ifndef MEMREEL_MEMREEL_H
#define MEMREEL_MEMREEL_H

#include <stddef.h>
#include <stdint.h>

/* Identifies one allocator. It is 0 outside a recording, and may then still be passed to any function. */
typedef uint32_t memreel_heap;

/* The interface to the recorder; call the functions below instead. Members are only ever appended. */
struct memreel_recorder {
    memreel_heap (*heap_create)(const char*);
    void (*heap_destroy)(memreel_heap);
    void (*heap_reset)(memreel_heap);
    void (*heap_add_core)(memreel_heap, uintptr_t, size_t);
    void (*heap_remove_core)(memreel_heap, uintptr_t, size_t);
    void (*allocate)(memreel_heap, uintptr_t, size_t);
    void (*reallocate)(memreel_heap, uintptr_t, uintptr_t, size_t);
    void (*deallocate)(memreel_heap, uintptr_t);
    void (*reserve)(uintptr_t, size_t, const char*);
    void (*release)(uintptr_t);
    void (*commit)(uintptr_t, size_t);
    void (*decommit)(uintptr_t, size_t);
    void (*mark)(const char*);
    void (*scope_push)(const char*, const char*);
    void (*scope_pop)(void);
    /* Only a recorder that exports memreel_recorder_2 has those from here on. */
    void (*snapshot)(const char*);
    memreel_heap (*heap_create_offsets)(const char*);
};

#define MEMREEL_INLINE static __inline__ __attribute__((always_inline, unused))

#ifdef __cplusplus
#define MEMREEL_CAST(type, value) reinterpret_cast<type>(value)
#define MEMREEL_NULL nullptr
#else
#define MEMREEL_CAST(type, value) ((type)(value))
#define MEMREEL_NULL NULL
#endif
#define MEMREEL_ADDRESS(pointer) MEMREEL_CAST(uintptr_t, pointer)

#ifdef MEMREEL_DISABLE

MEMREEL_INLINE const struct memreel_recorder* memreel_find_recorder(void) { return MEMREEL_NULL; }
MEMREEL_INLINE const struct memreel_recorder* memreel_find_recorder_2(void) { return MEMREEL_NULL; }
#define MEMREEL_CALL(function, arguments) \
    if (0) memreel_find_recorder()->function arguments

#else

#include <dlfcn.h>
#include <errno.h>

/* By dlsym, because a linker settles a weak symbol as missing in a program that is not PIE. */
static __attribute__((noinline, cold, unused)) uintptr_t memreel_look_up(uintptr_t* cache, const char* name) {
    /* dlsym may allocate, and the allocator may be the caller. */
    static __thread volatile int looking;
    uintptr_t found = 0;
    const int saved_errno = errno;
    if (looking) return 0;
    looking = 1;
    found = MEMREEL_ADDRESS(dlsym(MEMREEL_NULL, name));
    if (!found) (void)dlerror();
    looking = 0;
    errno = saved_errno;
    __atomic_store_n(cache, found, __ATOMIC_RELAXED);
    return found;
}

/* `cache` is 1 until it has been looked up. */
MEMREEL_INLINE const struct memreel_recorder* memreel_find(uintptr_t* cache, const char* name) {
    uintptr_t found = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (__builtin_expect(found == 0, 1)) return MEMREEL_NULL;
    if (found == 1) found = memreel_look_up(cache, name);
    return MEMREEL_CAST(const struct memreel_recorder*, found);
}

MEMREEL_INLINE const struct memreel_recorder* memreel_find_recorder(void) {
    static uintptr_t cache = 1;
    return memreel_find(&cache, "memreel_recorder_1");
}

MEMREEL_INLINE const struct memreel_recorder* memreel_find_recorder_2(void) {
    static uintptr_t cache = 1;
    return memreel_find(&cache, "memreel_recorder_2");
}

/* The empty asm rules out a tail call, which would take the caller off the recorded stack. */
#define MEMREEL_CALL(function, arguments)                                         \
    const struct memreel_recorder* const memreel_found = memreel_find_recorder(); \
    if (!memreel_found) return;                                                   \
    memreel_found->function arguments;                                            \
    __asm__ volatile("")

#endif

/* Declares one allocator as a heap. Heaps may lie inside each other or inside malloc's blocks. */
MEMREEL_INLINE memreel_heap memreel_heap_create(const char* name) {
    const struct memreel_recorder* const memreel_found = memreel_find_recorder();
    return memreel_found ? memreel_found->heap_create(name) : 0;
}

/* A heap whose blocks are offsets, such as into a GPU buffer or a file. Pass each offset cast to a pointer.
 * In this heap a null block is the block at offset 0, so do not report an allocation that failed.
 * An older recorder makes an ordinary heap instead, which lacks that one block. */
MEMREEL_INLINE memreel_heap memreel_heap_create_offsets(const char* name) {
    const struct memreel_recorder* const memreel_found = memreel_find_recorder_2();
    return memreel_found ? memreel_found->heap_create_offsets(name) : memreel_heap_create(name);
}

/* Blocks that are still live end with the heap. */
MEMREEL_INLINE void memreel_heap_destroy(memreel_heap heap) { MEMREEL_CALL(heap_destroy, (heap)); }

/* Ends all blocks at once, as an arena does. */
MEMREEL_INLINE void memreel_heap_reset(memreel_heap heap) { MEMREEL_CALL(heap_reset, (heap)); }

/* A core range is memory that the heap carves blocks from, such as a pool's buffer. Declaring it lets
 * `memreel map` show the heap's free space. Part of a range may be removed. */
MEMREEL_INLINE void memreel_heap_add_core(memreel_heap heap, const void* base, size_t size) {
    MEMREEL_CALL(heap_add_core, (heap, MEMREEL_ADDRESS(base), size));
}
MEMREEL_INLINE void memreel_heap_remove_core(memreel_heap heap, const void* base, size_t size) {
    MEMREEL_CALL(heap_remove_core, (heap, MEMREEL_ADDRESS(base), size));
}

/* Call after taking the block. A null block is a failed allocation, and is ignored. */
MEMREEL_INLINE void memreel_allocate(memreel_heap heap, const void* block, size_t size) {
    MEMREEL_CALL(allocate, (heap, MEMREEL_ADDRESS(block), size));
}

/* Call before another thread can take the old block. Null pointers mean what they do to realloc. */
MEMREEL_INLINE void memreel_reallocate(memreel_heap heap, const void* old_block, const void* new_block,
                                       size_t size) {
    MEMREEL_CALL(reallocate, (heap, MEMREEL_ADDRESS(old_block), MEMREEL_ADDRESS(new_block), size));
}

/* Call before another thread can take the block. A null block is ignored. */
MEMREEL_INLINE void memreel_free(memreel_heap heap, const void* block) {
    MEMREEL_CALL(deallocate, (heap, MEMREEL_ADDRESS(block)));
}

/* These report address space, which is shown as the heap `mmap`. Reserve and release a named range, and
 * commit and decommit the parts of it that are in use. */
MEMREEL_INLINE void memreel_reserve(const void* base, size_t size, const char* name) {
    MEMREEL_CALL(reserve, (MEMREEL_ADDRESS(base), size, name));
}
MEMREEL_INLINE void memreel_release(const void* base) { MEMREEL_CALL(release, (MEMREEL_ADDRESS(base))); }
MEMREEL_INLINE void memreel_commit(const void* base, size_t size) {
    MEMREEL_CALL(commit, (MEMREEL_ADDRESS(base), size));
}
MEMREEL_INLINE void memreel_decommit(const void* base, size_t size) {
    MEMREEL_CALL(decommit, (MEMREEL_ADDRESS(base), size));
}

/* Names this instant: queries find it as `mark:NAME`. */
MEMREEL_INLINE void memreel_mark(const char* name) { MEMREEL_CALL(mark, (name)); }

/* Takes a snapshot of who points to whom, for `memreel leaks` and `holders`, which find it as `--at NAME`.
 * The whole program waits while its heap is read. */
MEMREEL_INLINE void memreel_snapshot(const char* name) {
    const struct memreel_recorder* const memreel_found = memreel_find_recorder_2();
    if (memreel_found) memreel_found->snapshot(name);
}

/* Labels what this thread allocates, in every heap, until the matching pop. `kind` is "asset",
 * "component" or any other word. Scopes nest, and the innermost of each kind counts. */
MEMREEL_INLINE void memreel_scope_push(const char* kind, const char* text) {
    MEMREEL_CALL(scope_push, (kind, text));
}
MEMREEL_INLINE void memreel_scope_pop(void) { MEMREEL_CALL(scope_pop, ()); }

#undef MEMREEL_ADDRESS
#undef MEMREEL_CALL
#undef MEMREEL_CAST
#undef MEMREEL_INLINE
#undef MEMREEL_NULL

#ifdef __cplusplus
extern "C++" {

#if __cplusplus >= 201703L && __has_include(<memory_resource>)
#include <memory_resource>
#define MEMREEL_HAS_PMR 1
#endif

namespace memreel {

/* Holds a scope for as long as it lives. */
class Scope {
public:
    Scope(const char* kind, const char* text) { memreel_scope_push(kind, text); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { memreel_scope_pop(); }
};

#ifdef MEMREEL_HAS_PMR
/* Passes every request on to `upstream`, and records the blocks as a heap of the given name. */
class RecordedResource final : public std::pmr::memory_resource {
public:
    explicit RecordedResource(const char* name,
                              std::pmr::memory_resource* upstream = std::pmr::get_default_resource())
        : upstream_(upstream), heap_(memreel_heap_create(name)) {}
    RecordedResource(const RecordedResource&) = delete;
    RecordedResource& operator=(const RecordedResource&) = delete;
    ~RecordedResource() override { memreel_heap_destroy(heap_); }

    /* Pass this to memreel_heap_add_core, or to memreel_heap_reset when the upstream releases everything. */
    memreel_heap heap() const noexcept { return heap_; }
    std::pmr::memory_resource* upstream() const noexcept { return upstream_; }

private:
    /* A resource may give empty blocks the address of another block, so they are left out. */
    void* do_allocate(size_t size, size_t alignment) override {
        void* block = upstream_->allocate(size, alignment);
        if (size != 0) memreel_allocate(heap_, block, size);
        return block;
    }
    void do_deallocate(void* block, size_t size, size_t alignment) override {
        if (size != 0) memreel_free(heap_, block);
        upstream_->deallocate(block, size, alignment);
    }
    bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

    std::pmr::memory_resource* upstream_;
    memreel_heap heap_;
};
#endif

}  // namespace memreel
}

#define MEMREEL_JOIN_EXPANDED(a, b) a##b
#define MEMREEL_JOIN(a, b) MEMREEL_JOIN_EXPANDED(a, b)
/* A scope that lasts to the end of the enclosing block. */
#define MEMREEL_SCOPE(kind, text) const ::memreel::Scope MEMREEL_JOIN(memreel_scope_, __COUNTER__)(kind, text)
#endif

#endif
