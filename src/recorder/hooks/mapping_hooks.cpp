// The calls that change the address space. As with blocks, what gives addresses up is published before
// the real call, and what gains them after it.

#include <sys/shm.h>
#include <unistd.h>

#include <cstdarg>

#include "recorder/hooks/blocks.hpp"
#include "recorder/hooks/extension_hooks.hpp"
#include "recorder/unwind/process_sources.hpp"

using namespace memreel::recorder;
namespace ring = memreel::ring;
using ring::round_up_to_page;

namespace {

// MADV_GUARD_INSTALL, of Linux 6.13.
constexpr int kInstallGuard = 102;

constinit Next<void*(void*, size_t, int, int, int, off_t)> next_mmap{"mmap"};
constinit Next<int(void*, size_t)> next_munmap{"munmap"};
constinit Next<void*(void*, size_t, size_t, int, void*)> next_mremap{"mremap"};
constinit Next<int(void*, size_t, int)> next_madvise{"madvise"};
constinit Next<int(void*, size_t, int)> next_mprotect{"mprotect"};
constinit Next<void*(intptr_t)> next_sbrk{"sbrk"};
constinit Next<int(void*)> next_brk{"brk"};
constinit Next<void*(int, const void*, int)> next_shmat{"shmat"};
constinit Next<int(const void*)> next_shmdt{"shmdt"};

// A lookup takes the loader's lock, which a forked child may inherit held.
[[gnu::constructor]] void look_up_early() {
    [](auto&... functions) { (functions.get(), ...); }(next_mmap, next_munmap, next_mremap, next_madvise,
                                                       next_mprotect, next_sbrk, next_brk, next_shmat,
                                                       next_shmdt);
}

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
    if (address == MAP_FAILED && errno == ENOMEM &&
        record_failure_and_make_room(Kind::kFailedMap, Caller::here(), size))
        address = next_mmap(wanted, size, protection, flags, file, offset);
    if (address != MAP_FAILED) {
        if ((flags & MAP_FIXED) != 0 && (protection & PROT_READ) == 0)
            note_unreadable(address_of(address), size);
        record(Kind::kMap, address_of(address), round_up_to_page(size),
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
    const Word begin = address_of(address);
    const bool is_valid = begin % ring::page_bytes() == 0 && size != 0;
    // With valid arguments it can fail only for addresses that this machine lacks. A call that may do so is
    // recorded once it has succeeded.
    const bool will_succeed = is_valid && begin < kUsualAddressLimit && size <= kUsualAddressLimit - begin;
    // An attach is about to list what is mapped. A free that began before it must not be held up half-way.
    const ring::Control* control = session.control();
    if (will_succeed && (control == nullptr || control->gate == ring::Gate::kOpen)) {
        before_losing(size);
        record(Kind::kUnmap, begin, round_up_to_page(size));
    }
    const int result = next_munmap(address, size);
    if (result != 0) return result;
    note_unreadable(begin, size);
    if (!will_succeed) record(Kind::kUnmap, begin, round_up_to_page(size));
    return 0;
}

MEMREEL_EXPORT void* mremap(void* old, size_t old_size, size_t size, int flags, ...) noexcept {
    va_list list;
    va_start(list, flags);
    void* wanted = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(list, void*) : nullptr;
    va_end(list);
    record(Kind::kRemapIntent);
    void* address = next_mremap(old, old_size, size, flags, wanted);
    // A mapping that may not move fails whenever it has a neighbour.
    if (address == MAP_FAILED && errno == ENOMEM && (flags & MREMAP_MAYMOVE) != 0)
        record_failure(Kind::kFailedMap, Caller::here(), size);
    if (address != MAP_FAILED) {
        note_unreadable(address_of(old), old_size);
        record(Kind::kRemap, address_of(address), round_up_to_page(size), traits(true), address_of(old),
               (flags & MREMAP_DONTUNMAP) != 0 ? 0 : round_up_to_page(old_size));
    }
    return address;
}

MEMREEL_EXPORT int madvise(void* address, size_t size, int advice) noexcept {
    const bool discards = advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE;
    if (discards) before_losing(size);
    const int result = next_madvise(address, size, advice);
    if (advice == kInstallGuard) note_unreadable(address_of(address), size);
    if (result == 0 && discards) record(Kind::kDecommit, address_of(address), round_up_to_page(size));
    return result;
}

MEMREEL_EXPORT int mprotect(void* address, size_t size, int protection) noexcept {
    const int result = next_mprotect(address, size, protection);
    if ((protection & PROT_READ) == 0) note_unreadable(address_of(address), size);
    // Other changes come from JIT compilers and garbage collectors, and can be very frequent.
    if (result == 0 && (protection == PROT_NONE || protection == (PROT_READ | PROT_WRITE))) {
        record(protection == PROT_NONE ? Kind::kDecommit : Kind::kCommit, address_of(address),
               round_up_to_page(size));
    }
    return result;
}

MEMREEL_EXPORT void* sbrk(intptr_t increment) noexcept {
    void* before = next_sbrk(increment);
    if (before != MAP_FAILED) moved_break(before, static_cast<char*>(before) + increment);
    if (before == MAP_FAILED && increment > 0)
        record_failure(Kind::kFailedMap, Caller::here(), static_cast<size_t>(increment));
    return before;
}

MEMREEL_EXPORT int brk(void* wanted) noexcept {
    const void* before = next_sbrk(0);
    const int result = next_brk(wanted);
    if (result == 0) moved_break(before, next_sbrk(0));
    return result;
}

MEMREEL_EXPORT void* shmat(int segment, const void* wanted, int flags) noexcept {
    void* address = next_shmat(segment, wanted, flags);
    shmid_ds status{};
    if (address != MAP_FAILED && system_call(SYS_shmctl, segment, IPC_STAT, &status) == 0)
        record(Kind::kSegmentAttach, address_of(address), round_up_to_page(status.shm_segsz));
    return address;
}

MEMREEL_EXPORT int shmdt(const void* address) noexcept {
    record(Kind::kSegmentDetach, address_of(address));
    return next_shmdt(address);
}

}  // extern "C"
