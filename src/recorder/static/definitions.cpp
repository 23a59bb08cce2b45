// In place of linking/dynamic_symbols.cpp. A static program has no symbols to search, so the linker fills in
// a table of all that the recorder looks up.

#include <pthread.h>

#include <string_view>

#include "recorder/linking/dynamic_symbols.hpp"
#include "recorder/static/wrappers.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] extern char __libc_single_threaded;
[[gnu::weak]] void __register_atfork();
[[gnu::weak]] void memreel_outer___libc_malloc();
}
// NOLINTEND(readability-identifier-naming)

namespace memreel::recorder {
namespace {

void* find_unwrapped(std::string_view name) {
    const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
    if (name == "__libc_single_threaded") return &__libc_single_threaded;
    // A reference to pthread_atfork brings this in.
    if (name == "__register_atfork") return address(__register_atfork);
    if (name == "pthread_atfork") return address(pthread_atfork);
    if (name == "pthread_attr_getstack") return address(pthread_attr_getstack);
    if (name == "pthread_attr_getstacksize") return address(pthread_attr_getstacksize);
    if (name == "pthread_getattr_np") return address(pthread_getattr_np);
    if (name == "pthread_getcpuclockid") return address(pthread_getcpuclockid);
    return nullptr;
}

}  // namespace

bool was_loaded_late() { return false; }

// All that is found is of one module.
Definition find_definition(const char* name, Among among) {
    if (among == Among::kBeforeRecorder) return {};
    void* address = find_wrapped(name);
    if (address == nullptr) address = find_unwrapped(name);
    return {address, address != nullptr ? find_wrapped("malloc") : nullptr};
}

bool module_defines(const void* /*module*/, const char* /*name*/) { return false; }

// glibc has the two names for one function. musl has two jumps, side by side in one object.
bool malloc_is_libcs() {
    constexpr uint64_t kNear = 32;
    const auto own = reinterpret_cast<uint64_t>(&memreel_outer___libc_malloc);
    return reinterpret_cast<uint64_t>(find_wrapped("malloc")) - own + kNear <= 2 * kNear;
}

}  // namespace memreel::recorder
