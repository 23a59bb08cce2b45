#pragma once

#include <elf.h>
#include <linux/audit.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "recorder/attributes.hpp"

namespace memreel::recorder {

// What a seccomp filter sees as the architecture of the recorder's calls.
inline constexpr uint32_t kAuditArch = AUDIT_ARCH_X86_64;

// Every kernel gives programs the addresses below this. With five levels of page tables there are more.
inline constexpr uint64_t kUsualAddressLimit = uint64_t{1} << 47;

// Pointers have no tags here.
constexpr uint64_t without_tag(uint64_t pointer) { return pointer; }

// The stack that glibc's start-up and exit take together is under 400 bytes. If main is still there, and has
// called a function of libc that exits, such as err or error, it is over 600.
inline constexpr uint64_t kMaxStackWithoutMain = 512;

// Whether a relocation fills a slot of the PLT, which is used only for calls.
constexpr bool is_call_relocation(uint32_t type) { return type == R_X86_64_JUMP_SLOT; }
// Whether a relocation stores the address of a symbol, which the code may also compare or pass on.
constexpr bool is_address_relocation(uint32_t type) {
    return type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

// Runs the resolver of an STT_GNU_IFUNC symbol, which returns the function itself.
inline void* resolve_indirect_function(uint64_t resolver) {
    return reinterpret_cast<void* (*)()>(resolver)();
}

// Returns the call's result, or minus the error number.
MEMREEL_INLINE long enter_kernel(long number, const long (&arguments)[6]) {
    register long fourth asm("r10") = arguments[3];
    register long fifth asm("r8") = arguments[4];
    register long sixth asm("r9") = arguments[5];
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth), "r"(fifth),
                   "r"(sixth)
                 : "rcx", "r11", "memory");
    return number;
}

// Starts to take a cache line away from the other processors. Any address will do.
MEMREEL_INLINE void prefetch_for_write(const void* address) {
    asm("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
}

// An addition that releases, to a counter that many processors fight over.
MEMREEL_INLINE uint64_t fetch_add_contended(std::atomic<uint64_t>& counter, uint64_t amount) {
    return counter.fetch_add(amount, std::memory_order_release);
}

// Makes an atomic change and what follows it sequentially consistent. Here every such change is a fence.
MEMREEL_INLINE void fence_after_change() { std::atomic_signal_fence(std::memory_order_seq_cst); }

// An addition that a signal handler cannot split, but another processor can. It releases, as every store
// does.
MEMREEL_INLINE uint64_t fetch_add_in_one_thread(std::atomic<uint64_t>& counter, uint64_t amount) {
    asm volatile("xaddq %0, %1" : "+r"(amount), "+m"(counter) : : "memory");
    return amount;
}

// How far the jump of a patch can lead, either way.
inline constexpr uint64_t kJumpReach = uint64_t{2} << 30;

// The flag of mprotect that a module's GNU property asks for. None does here.
inline int guard_for_property(uint64_t /*type_and_size*/, uint64_t /*value*/) { return 0; }

// Has code that was just written be the code that runs. The processor sees to that itself.
inline void publish_code(uint64_t, size_t) {}

// The code to which a signal handler returns, which only calls rt_sigreturn.
inline constexpr std::array<uint8_t, 9> kReturnFromSignal = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};

// Copies from the lowest byte to the highest.
MEMREEL_INLINE void copy_bytes(void* to, const void* from, size_t size) {
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

MEMREEL_INLINE void fill_bytes(void* to, int byte, size_t size) {
    asm volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
}

// glibc's descriptor of a thread, `struct pthread`, begins at the thread pointer. Thread storage lies below.
inline constexpr bool kDescriptorIsBelowThreadPointer = false;

MEMREEL_INLINE uint64_t thread_pointer() { return reinterpret_cast<uint64_t>(__builtin_thread_pointer()); }

// For the function that this is inlined into: the address from which the stack is its caller's, together with
// the caller's registers. It makes the function push all six that calls preserve, right below its return
// address.
MEMREEL_INLINE uint64_t program_stack_pointer() {
    __builtin_unwind_init();
    return reinterpret_cast<uint64_t>(__builtin_frame_address(0)) - 5 * sizeof(uint64_t);
}

}  // namespace memreel::recorder
