// Stands in for a program with MemTrace's client in it: prints the anchor, and then one stack.

#include <cstddef>
#include <cstdio>

#define FRAME __attribute__((noinline))

// NOLINTBEGIN(readability-identifier-naming)
namespace MemTrace {

FRAME static void InitCommon(void (*)(const void*, size_t)) {}

FRAME void* caller() { return __builtin_return_address(0); }

FRAME void HeapAllocate() { std::printf("%p\n%p\n", caller(), __builtin_return_address(0)); }

}  // namespace MemTrace
// NOLINTEND(readability-identifier-naming)

FRAME void load_level() {
    MemTrace::HeapAllocate();
    std::printf("%p\n", __builtin_return_address(0));
}

int main() {
    std::printf("%p\n", reinterpret_cast<void*>(&MemTrace::InitCommon));
    load_level();
}
