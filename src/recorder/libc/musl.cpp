#include <pthread.h>

#include <array>
#include <cerrno>

#include "recorder/libc/c_library.hpp"
#include "recorder/linking/linkage.hpp"
#include "recorder/linking/next.hpp"
#include "recorder/safe_read.hpp"
#include "ring/page.hpp"

namespace memreel::recorder {
namespace {

// Every version of musl gives a larger block a fresh mapping of its own.
constexpr size_t kFreshBlockBytes = 256 << 10;

constinit Next<int(pthread_t, pthread_attr_t*)> next_attributes_of{"pthread_getattr_np"};
constinit Next<int(const pthread_attr_t*, void**, size_t*)> next_stack_of{"pthread_attr_getstack"};
constinit Next<int(CLibrary::Handler*, CLibrary::Handler*, CLibrary::Handler*)> next_atfork{"pthread_atfork"};

constinit pthread_t first_thread{};
constinit CLibrary::ExitHandler* last_destructor = nullptr;

// musl builds the next four functions on the public malloc and aligned_alloc, so each call would come to a
// second hook. Its calloc also reads every page of a block once malloc is replaced, as it is by the hooks.

void* zeroed_block(size_t count, size_t each) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, each, &size)) return errno = ENOMEM, nullptr;
    void* block = allocator.malloc(size);
    if (block != nullptr && size < kFreshBlockBytes) fill_bytes(block, 0, size);
    return block;
}

void* aligned_block(size_t alignment, size_t size) { return allocator.aligned_alloc(alignment, size); }

void* page_aligned_block(size_t size) { return aligned_block(ring::page_bytes(), size); }

int store_aligned_block(void** out, size_t alignment, size_t size) {
    if (alignment < sizeof(void*)) return EINVAL;
    void* block = aligned_block(alignment, size);
    if (block == nullptr) return errno;
    *out = block;
    return 0;
}

void prepare_musl() {
    [](auto&... functions) { (functions.get(), ...); }(next_attributes_of, next_stack_of, next_atfork);
    first_thread = pthread_self();
    if (!malloc_is_libcs()) return;
    allocator.calloc.bind(reinterpret_cast<uint64_t>(&zeroed_block));
    allocator.memalign.bind(reinterpret_cast<uint64_t>(&aligned_block));
    allocator.valloc.bind(reinterpret_cast<uint64_t>(&page_aligned_block));
    allocator.posix_memalign.bind(reinterpret_cast<uint64_t>(&store_aligned_block));
}

// For any thread but the first, musl's pthread_getattr_np only copies a few words.
StackBounds own_musl_stack() {
    const pthread_t self = pthread_self();
    pthread_attr_t attributes;
    void* bottom = nullptr;
    size_t size = 0;
    if (self == first_thread || next_attributes_of(self, &attributes) != 0 ||
        next_stack_of(&attributes, &bottom, &size) != 0)
        return first_stack();
    const auto floor = reinterpret_cast<uint64_t>(bottom);
    return {floor, floor + size};
}

// A pthread_t is the address of the thread's record, which lies above the stack in the same mapping. It has
// four words in a row: the address and size of the mapping, and the top and size of the stack. Their place
// differs between versions, but no other four describe such a layout.
StackBounds new_musl_stack(uint64_t record, size_t /*size*/) {
    std::array<uint64_t, 20> words{};
    if (!read_safely(record, words) || words[0] != record) return {};
    for (size_t i = 0; i + 4 <= words.size(); ++i) {
        const uint64_t begin = words[i];
        const uint64_t end = begin + words[i + 1];
        const uint64_t top = words[i + 2];
        const uint64_t floor = top - words[i + 3];
        if (begin != 0 && (begin | end | floor) % ring::page_bytes() == 0 && begin <= floor && floor < top &&
            top <= record && record < end)
            return {floor, end};
    }
    return {};
}

// musl runs exit handlers before the destructors of modules, and those in the reverse order of their
// constructors. The recorder was constructed first.
[[gnu::destructor]] void run_last_destructor() {
    if (last_destructor != nullptr) last_destructor(std::nullopt);
}

}  // namespace

constinit const CLibrary kMusl = {
    .has_separate_loader = false,
    .has_unwind_tables = false,
    // When main returns, start_hook.cpp calls the hook of exit.
    .max_stack_without_main = 0,
    .prepare = prepare_musl,
    .own_stack = own_musl_stack,
    .new_stack = new_musl_stack,
    .watch_forks = [](CLibrary::Handler* before, CLibrary::Handler* in_parent,
                      CLibrary::Handler* in_child) { return next_atfork(before, in_parent, in_child); },
    .watch_exit = [](CLibrary::ExitHandler* handler) { return last_destructor = handler, 0; },
};

}  // namespace memreel::recorder
