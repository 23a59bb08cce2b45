#include "recorder/linking/libc_redirect.hpp"

#include <algorithm>
#include <optional>

#include "recorder/linking/binding.hpp"
#include "recorder/session/reentrancy_guard.hpp"

namespace memreel::recorder {
namespace {

constexpr auto kAllocatorNames =
    std::to_array<std::string_view>({"malloc", "free", "calloc", "realloc", "memalign", "aligned_alloc",
                                     "posix_memalign", "valloc", "pvalloc"});

constinit std::optional<MappedElf> hooks;
constinit std::optional<MappedElf> libc;
constinit std::atomic<bool> is_due;

// libc is redirected only if it is the allocator behind the hooks. Otherwise those who ask for its malloc
// would get another.
[[gnu::constructor]] void find_libc() {
    for_each_module([](const MappedElf& module) {
        const auto has = [&](std::string_view name) { return module.symbol(name) != nullptr; };
        if (!hooks) {
            if (module.identity() == _DYNAMIC) hooks = module;
            return false;
        }
        if (has("gnu_get_libc_version") && std::ranges::all_of(kAllocatorNames, has)) libc = module;
        return std::ranges::any_of(kAllocatorNames, has);
    });
    is_due = true;
}

}  // namespace

void redirect_libc_allocator() {
    if (!is_due.load(std::memory_order_relaxed)) return;
    const ReentrancyGuard guard;
    if (!guard || !is_due.exchange(false) || !hooks || !libc) return;
    for (const std::string_view name : kAllocatorNames) {
        Binding binding{name, reinterpret_cast<uint64_t>(hooks->find(name))};
        if (redirect_symbol(*libc, binding)) continue;
        return guard->ring.write_with_text(
            Kind::kCaveat, 0, {},
            {"Blocks of a library that is loaded with RTLD_DEEPBIND cannot be seen here."});
    }
}

}  // namespace memreel::recorder
