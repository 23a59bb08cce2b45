// The calls that change the address space. As with blocks, what gives addresses up is published before
// the real call, and what gains them after it.

#include <unistd.h>

#include <cstdarg>

#include "recorder/hooks/blocks.hpp"
#include "recorder/hooks/extension_hooks.hpp"

using namespace memreel::recorder;
namespace ring = memreel::ring;

namespace {

constinit Next<void*(void*, size_t, int, int, int, off_t)> next_mmap{"mmap"};
constinit Next<int(void*, size_t)> next_munmap{"munmap"};
constinit Next<void*(void*, size_t, size_t, int, void*)> next_mremap{"mremap"};
constinit Next<int(void*, size_t, int)> next_madvise{"madvise"};
constinit Next<int(void*, size_t, int)> next_mprotect{"mprotect"};
constinit Next<void*(intptr_t)> next_sbrk{"sbrk"};
constinit Next<int(void*)> next_brk{"brk"};

// A forked child may inherit the loader's lock held.
[[gnu::constructor]] void look_up_early() {
    [](auto&... functions) { (functions.get(), ...); }(next_mmap, next_munmap, next_mremap, next_madvise,
                                                       next_mprotect, next_sbrk, next_brk);
}

size_t whole_pages(size_t bytes) { return (bytes + ring::kPageBytes - 1) & ~(ring::kPageBytes - 1); }

MEMREEL_INLINE Word traits(bool accessible) {
    const uint64_t caller = Caller::here().pc;
    const bool by_allocator = local.activity == Activity::kAllocator || allocator.has_code_at(caller) ||
                              is_in_extended_allocator(caller);
    return (accessible ? ring::kMapAccessible : 0) | (by_allocator ? ring::kMapByAllocator : 0);
}

void before_losing(size_t bytes) {
    if (const ReentrancyGuard guard(ReentrancyGuard::Nested::kRecord); guard)
        guard->peak.before_losing(bytes);
}

MEMREEL_INLINE void* map(void* wanted, size_t size, int protection, int flags, int file, off_t offset) {
    void* address = next_mmap(wanted, size, protection, flags, file, offset);
    if (address != MAP_FAILED) {
        record(Kind::kMap, address_of(address), whole_pages(size),
               traits(protection != PROT_NONE) | ((protection & PROT_EXEC) != 0 ? ring::kMapExecutable : 0));
        if (const ReentrancyGuard guard(ReentrancyGuard::Nested::kRecord); guard) guard->peak.gained(size);
    }
    return address;
}

MEMREEL_INLINE void moved_break(const void* from, const void* to) {
    const Word before = address_of(from);
    const Word after = address_of(to);
    if (after > before) record(Kind::kMap, before, after - before, traits(true));
    if (after < before) record(Kind::kUnmap, after, before - after);
}

}  // namespace

extern "C" {

MEMREEL_EXPORT void* mmap(void* wanted, size_t size, int protection, int flags, int file,
                          off_t offset) noexcept {
    return map(wanted, size, protection, flags, file, offset);
}

MEMREEL_EXPORT void* mmap64(void* wanted, size_t size, int protection, int flags, int file,
                            off64_t offset) noexcept {
    return map(wanted, size, protection, flags, file, offset);
}

MEMREEL_EXPORT int munmap(void* address, size_t size) noexcept {
    // These are the ways in which it fails.
    constexpr Word kEnd = Word{1} << 47;
    const Word begin = address_of(address);
    if (begin % ring::kPageBytes == 0 && size != 0 && begin < kEnd && size <= kEnd - begin) {
        before_losing(size);
        record(Kind::kUnmap, begin, whole_pages(size));
    }
    return next_munmap(address, size);
}

MEMREEL_EXPORT void* mremap(void* old, size_t old_size, size_t size, int flags, ...) noexcept {
    va_list list;
    va_start(list, flags);
    void* wanted = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(list, void*) : nullptr;
    va_end(list);
    record(Kind::kRemapIntent);
    void* address = next_mremap(old, old_size, size, flags, wanted);
    if (address != MAP_FAILED) {
        record(Kind::kRemap, address_of(address), whole_pages(size), traits(true), address_of(old),
               (flags & MREMAP_DONTUNMAP) != 0 ? 0 : whole_pages(old_size));
    }
    return address;
}

MEMREEL_EXPORT int madvise(void* address, size_t size, int advice) noexcept {
    const bool discards = advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE;
    if (discards) before_losing(size);
    const int result = next_madvise(address, size, advice);
    if (result == 0 && discards) record(Kind::kDecommit, address_of(address), whole_pages(size));
    return result;
}

MEMREEL_EXPORT int mprotect(void* address, size_t size, int protection) noexcept {
    const int result = next_mprotect(address, size, protection);
    // Any other change is a compiler's or a collector's business, and can be very frequent.
    if (result == 0 && (protection == PROT_NONE || protection == (PROT_READ | PROT_WRITE))) {
        record(protection == PROT_NONE ? Kind::kDecommit : Kind::kCommit, address_of(address),
               whole_pages(size));
    }
    return result;
}

MEMREEL_EXPORT void* sbrk(intptr_t increment) noexcept {
    void* before = next_sbrk(increment);
    if (before != MAP_FAILED) moved_break(before, static_cast<char*>(before) + increment);
    return before;
}

MEMREEL_EXPORT int brk(void* wanted) noexcept {
    const void* before = next_sbrk(0);
    const int result = next_brk(wanted);
    if (result == 0) moved_break(before, next_sbrk(0));
    return result;
}

}  // extern "C"
