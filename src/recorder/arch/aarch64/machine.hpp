#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "recorder/attributes.hpp"

namespace memreel::recorder {

// What a seccomp filter sees as the architecture of the recorder's calls.
inline constexpr uint32_t kAuditArch = AUDIT_ARCH_AARCH64;

// A program gets addresses above this only by asking for them, and only from a kernel with 52 bits.
inline constexpr uint64_t kUsualAddressLimit = uint64_t{1} << 48;

// Loads and stores ignore the top byte of a pointer, and allocators that use memory tagging put a tag there.
constexpr uint64_t without_tag(uint64_t pointer) { return pointer & UINT64_MAX >> 8; }

// The stack that glibc's start-up and exit take together is under 700 bytes. If main is still there, and has
// called a function of libc that exits, such as err or error, it is over 900.
inline constexpr uint64_t kMaxStackWithoutMain = 800;

// Whether a relocation fills a slot of the PLT, which is used only for calls.
constexpr bool is_call_relocation(uint32_t type) { return type == R_AARCH64_JUMP_SLOT; }
// Whether a relocation stores the address of a symbol, which the code may also compare or pass on.
constexpr bool is_address_relocation(uint32_t type) {
    return type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
}

// Runs the resolver of an STT_GNU_IFUNC symbol, which returns the function itself. It gets the processor's
// features as the loader passes them: a flag in the first argument says that there is a second.
inline void* resolve_indirect_function(uint64_t resolver) {
    constexpr uint64_t kHasSecondArgument = uint64_t{1} << 62;
    const std::array<uint64_t, 3> features{sizeof features, getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
    using Resolver = void*(uint64_t, const void*);
    return reinterpret_cast<Resolver*>(resolver)(features[1] | kHasSecondArgument, features.data());
}

// Returns the call's result, or minus the error number.
MEMREEL_INLINE long enter_kernel(long number, const long (&arguments)[6]) {
    register long call asm("x8") = number;
    register long first asm("x0") = arguments[0];
    register long second asm("x1") = arguments[1];
    register long third asm("x2") = arguments[2];
    register long fourth asm("x3") = arguments[3];
    register long fifth asm("x4") = arguments[4];
    register long sixth asm("x5") = arguments[5];
    asm volatile("svc #0"
                 : "+r"(first)
                 : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                 : "memory");
    return first;
}

// Starts to take a cache line away from the other processors. Any address will do.
MEMREEL_INLINE void prefetch_for_write(const void* address) { __builtin_prefetch(address, 1); }

// Whether the processor has the atomic instructions of Armv8.1. False until the recorder's constructors have
// run.
inline MEMREEL_HIDDEN constinit std::atomic<bool> has_atomic_instructions{false};

// An addition that releases, to a counter that many processors fight over. The loop of exclusive accesses
// that every processor understands would keep failing then.
MEMREEL_INLINE uint64_t fetch_add_contended(std::atomic<uint64_t>& counter, uint64_t amount) {
    if (!has_atomic_instructions.load(std::memory_order_relaxed)) [[unlikely]] {
        return counter.fetch_add(amount, std::memory_order_release);
    }
    uint64_t before = 0;
    asm volatile(".arch_extension lse\nldaddl %2, %0, %1"
                 : "=r"(before), "+Q"(counter)
                 : "r"(amount)
                 : "memory");
    return before;
}

// Makes an atomic change and what follows it sequentially consistent, even if that is a plain load.
MEMREEL_INLINE void fence_after_change() { std::atomic_thread_fence(std::memory_order_seq_cst); }

// An addition that a signal handler cannot split, and that releases. No such instruction is cheaper here than
// one that holds against other processors too.
MEMREEL_INLINE uint64_t fetch_add_in_one_thread(std::atomic<uint64_t>& counter, uint64_t amount) {
    return fetch_add_contended(counter, amount);
}

// How far the jump of a patch can lead, either way.
inline constexpr uint64_t kJumpReach = 128 << 20;

// The flag of mprotect that a module's GNU property asks for, if the processor has it.
inline int guard_for_property(uint64_t type_and_size, uint64_t value) {
    const bool asks = type_and_size == (uint64_t{4} << 32 | GNU_PROPERTY_AARCH64_FEATURE_1_AND) &&
                      (value & GNU_PROPERTY_AARCH64_FEATURE_1_BTI) != 0;
    return asks && (getauxval(AT_HWCAP2) & HWCAP2_BTI) != 0 ? PROT_BTI : 0;
}

// Has code that was just written be the code that runs: it goes out of the data cache, and the old code out
// of all processors' instruction caches. No cache has lines of under 16 bytes.
inline void publish_code(uint64_t address, size_t size) {
    constexpr uint64_t kLineBytes = 16;
    for (uint64_t line = address & -kLineBytes; line < address + size; line += kLineBytes)
        asm volatile("dc cvau, %0" : : "r"(line) : "memory");
    asm volatile("dsb ish" : : : "memory");
    for (uint64_t line = address & -kLineBytes; line < address + size; line += kLineBytes)
        asm volatile("ic ivau, %0" : : "r"(line) : "memory");
    asm volatile("dsb ish; isb" : : : "memory");
}

// The code to which a signal handler returns, which only calls rt_sigreturn: `mov x8, #139` and `svc #0`.
inline constexpr std::array<uint8_t, 8> kReturnFromSignal = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4};

// Copies from the lowest byte to the highest. These two are assembly, as they are the recorder's memcpy and
// memset, and a compiler would turn their loops into calls of those.
MEMREEL_INLINE void copy_bytes(void* to, const void* from, size_t size) {
    asm volatile(R"(
        b 2f
1:      ldp x9, x10, [%[from]], #16
        stp x9, x10, [%[to]], #16
2:      subs %[size], %[size], #16
        b.hs 1b
        adds %[size], %[size], #16
        b.eq 4f
3:      ldrb w9, [%[from]], #1
        strb w9, [%[to]], #1
        subs %[size], %[size], #1
        b.ne 3b
4:  )"
                 : [to] "+r"(to), [from] "+r"(from), [size] "+r"(size)
                 :
                 : "x9", "x10", "cc", "memory");
}

MEMREEL_INLINE void fill_bytes(void* to, int byte, size_t size) {
    asm volatile(R"(
        b 2f
1:      stp %[word], %[word], [%[to]], #16
2:      subs %[size], %[size], #16
        b.hs 1b
        adds %[size], %[size], #16
        b.eq 4f
3:      strb %w[word], [%[to]], #1
        subs %[size], %[size], #1
        b.ne 3b
4:  )"
                 : [to] "+&r"(to), [size] "+&r"(size)
                 : [word] "r"(static_cast<uint8_t>(byte) * uint64_t{0x0101010101010101})
                 : "cc", "memory");
}

// glibc's descriptor of a thread, `struct pthread`, ends at the thread pointer. Thread storage lies above.
inline constexpr bool kDescriptorIsBelowThreadPointer = true;

MEMREEL_INLINE uint64_t thread_pointer() { return reinterpret_cast<uint64_t>(__builtin_thread_pointer()); }

// For the function that this is inlined into: the address from which the stack is its caller's, together with
// the caller's registers. It makes the function save all that calls preserve, above its frame record.
MEMREEL_INLINE uint64_t program_stack_pointer() {
    __builtin_unwind_init();
    return reinterpret_cast<uint64_t>(__builtin_frame_address(0));
}

}  // namespace memreel::recorder
