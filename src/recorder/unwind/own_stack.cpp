#include "recorder/unwind/own_stack.hpp"

#include "recorder/arch/machine.hpp"

extern "C" void* __libc_stack_end;

namespace memreel::recorder {
namespace {

// No glibc has a smaller control block. The largest one, with its alignment, is far below the second figure.
constexpr uint64_t kMinControlBlockBytes = 2048;
constexpr uint64_t kMaxBytesAboveStack = 64 << 10;
// The first thread's stack grows on demand. If it passes this size, its deeper frames count as a fiber's.
constexpr uint64_t kMaxFirstStackBytes = uint64_t{1} << 30;

}  // namespace

// pthread_getattr_np would tell, but it allocates while it holds the thread's lock, and so cannot be called
// from malloc. glibc puts a thread's control block at the top of the memory for its stack, and notes the
// address and size of that memory side by side in the block. Their place differs between versions, but they
// are easy to know: no other two words describe a range that ends just above the block.
[[gnu::no_sanitize_address]] StackBounds find_own_stack() {
    const uint64_t block = thread_control_block();
    const auto* words = reinterpret_cast<const uint64_t*>(block);
    for (size_t i = 0; i + 1 < kMinControlBlockBytes / 8; ++i) {
        const uint64_t begin = words[i];
        const uint64_t size = words[i + 1];
        const uint64_t above = begin + size - block;
        if (begin < block && size < begin && above >= kMinControlBlockBytes && above <= kMaxBytesAboveStack)
            return {begin, block};
    }
    const auto top = reinterpret_cast<uint64_t>(__libc_stack_end);
    return {top - kMaxFirstStackBytes, top};
}

}  // namespace memreel::recorder
