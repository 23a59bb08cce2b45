#include <array>
#include <optional>

#include "recorder/arch/machine.hpp"
#include "recorder/linking/linkage.hpp"
#include "recorder/linking/next.hpp"
#include "recorder/safe_read.hpp"
#include "ring/page.hpp"

namespace memreel::recorder {
namespace {

// No glibc has a smaller descriptor.
constexpr uint64_t kMinDescriptorBytes = kDescriptorIsBelowThreadPointer ? 1536 : 2048;
// How far the memory may go on above the descriptor. That is its own size and some alignment, unless thread
// storage lies there too.
constexpr uint64_t kMaxBytesAboveStack = kDescriptorIsBelowThreadPointer ? 256 << 20 : 64 << 10;

// pthread_atfork is not in libc.so. It calls this one, whose last parameter is for libraries that get
// unloaded.
constinit Next<int(CLibrary::Handler*, CLibrary::Handler*, CLibrary::Handler*, void*)> next_register_atfork{
    "__register_atfork"};
constinit Next<int(void (*)(int, void*), void*)> next_on_exit{"on_exit"};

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

StackBounds own_glibc_stack() {
    const uint64_t words = thread_pointer() - (kDescriptorIsBelowThreadPointer ? kMinDescriptorBytes : 0);
    const auto memory = find_stack_memory(reinterpret_cast<const uint64_t*>(words), words);
    return memory ? StackBounds{memory->floor, thread_pointer()} : first_stack();
}

// A pthread_t is the address of the thread's descriptor.
StackBounds new_glibc_stack(uint64_t thread, size_t size) {
    DescriptorWords words;
    if (!read_safely(thread, words)) return {};
    const uint64_t top = find_stack_memory(words.data(), thread).value_or(StackBounds{}).top;
    const uint64_t bytes = ring::round_down_to_page(size);
    return top > bytes ? StackBounds{top - bytes, top} : StackBounds{};
}

// The handler is registered before the program's and the loader's, so it runs after them.
int watch_glibc_exit(CLibrary::ExitHandler* handler) {
    const auto run = [](int status, void* function) {
        reinterpret_cast<CLibrary::ExitHandler*>(function)(status);
    };
    return next_on_exit(run, reinterpret_cast<void*>(handler));
}

}  // namespace

constinit const CLibrary kGlibc = {
    .has_separate_loader = true,
    .has_unwind_tables = true,
    // They take under 400 bytes, and over 600 with main and err.
    .max_stack_without_main = 512,
    .prepare = [] { next_register_atfork.get(); },
    .own_stack = own_glibc_stack,
    .new_stack = new_glibc_stack,
    .watch_forks =
        [](CLibrary::Handler* before, CLibrary::Handler* in_parent, CLibrary::Handler* in_child) {
            return next_register_atfork(before, in_parent, in_child, nullptr);
        },
    .watch_exit = watch_glibc_exit,
};

}  // namespace memreel::recorder
