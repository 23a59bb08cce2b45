#include "recorder/unwind/own_stack.hpp"

#include <array>
#include <optional>

#include "recorder/arch/machine.hpp"
#include "recorder/safe_read.hpp"

extern "C" void* __libc_stack_end;

namespace memreel::recorder {
namespace {

// No glibc has a smaller descriptor.
constexpr uint64_t kMinDescriptorBytes = kDescriptorIsBelowThreadPointer ? 1536 : 2048;
// How far the memory may go on above the descriptor. That is its own size and some alignment, unless thread
// storage lies there too.
constexpr uint64_t kMaxBytesAboveStack = kDescriptorIsBelowThreadPointer ? 256 << 20 : 64 << 10;
// The first thread's stack grows on demand. If it passes this size, its deeper frames count as a fiber's.
constexpr uint64_t kMaxFirstStackBytes = uint64_t{1} << 30;

using DescriptorWords = std::array<uint64_t, kMinDescriptorBytes / 8>;

// pthread_getattr_np would tell, but it allocates while it holds the thread's lock, and so cannot be called
// from malloc. glibc puts a thread's descriptor above its stack, in the same memory, and notes the address
// and size of that memory side by side in the descriptor. Their place differs between versions, but they are
// easy to know: no later two words describe a range that ends a little above the descriptor. `words` were at
// `address`.
[[gnu::no_sanitize_address]] std::optional<StackBounds> find_stack_memory(const uint64_t* words,
                                                                          uint64_t address) {
    for (size_t i = kMinDescriptorBytes / 8 - 1; i != 0; --i) {
        const uint64_t begin = words[i - 1];
        const uint64_t size = words[i];
        const uint64_t above = begin + size - address;
        if (begin < address && size < begin && above >= kMinDescriptorBytes && above <= kMaxBytesAboveStack)
            return StackBounds{begin, begin + size};
    }
    return std::nullopt;
}

}  // namespace

StackBounds find_own_stack() {
    const uint64_t words = thread_pointer() - (kDescriptorIsBelowThreadPointer ? kMinDescriptorBytes : 0);
    if (const auto memory = find_stack_memory(reinterpret_cast<const uint64_t*>(words), words))
        return {memory->floor, thread_pointer()};
    const auto top = reinterpret_cast<uint64_t>(__libc_stack_end);
    return {top - kMaxFirstStackBytes, top};
}

uint64_t find_end_of_stack_memory(uint64_t thread) {
    DescriptorWords words;
    return read_safely(thread, words) ? find_stack_memory(words.data(), thread).value_or(StackBounds{}).top
                                      : 0;
}

}  // namespace memreel::recorder
