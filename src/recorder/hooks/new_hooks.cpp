// Normally new and delete are served straight from the allocator's malloc and free, which is what the
// C++ runtime, jemalloc, tcmalloc and mimalloc do themselves. That keeps the guard clear of exceptions
// and new handlers. A program that replaces any of them has its calls passed on instead, and its
// blocks are recorded when they reach malloc.

#include <new>

#include "recorder/hooks/blocks.hpp"

using namespace memreel::recorder;
using std::align_val_t;
using std::nothrow_t;

namespace {

constexpr std::array kBasicForms = {"_Znwm",  "_Znam",  "_ZnwmSt11align_val_t",  "_ZnamSt11align_val_t",
                                    "_ZdlPv", "_ZdaPv", "_ZdlPvSt11align_val_t", "_ZdaPvSt11align_val_t"};

enum class Mode : uint8_t { kUndecided, kServe, kPassOn };
std::atomic<Mode> mode;

[[gnu::noinline, gnu::cold]] Mode decide_mode() {
    const void* allocator_module = find_definition("malloc").module;
    bool replaced = find_definition("malloc", Among::kBeforeRecorder).address != nullptr;
    for (const char* name : kBasicForms) {
        const void* module = find_definition(name).module;
        const bool usual = module == nullptr || module == allocator_module ||
                           module_defines(module, "__cxa_throw") ||
                           module_defines(module, "_ZSt17__throw_bad_allocv");
        replaced |= !usual || find_definition(name, Among::kBeforeRecorder).address != nullptr;
    }
    return mode = replaced ? Mode::kPassOn : Mode::kServe;
}

// The decision must come before any plugin is loaded, as a plugin's operators replace nobody else's.
[[gnu::constructor]] void decide_early() {
    if (mode == Mode::kUndecided) decide_mode();
}

MEMREEL_INLINE bool is_known_to_serve() { return mode.load(std::memory_order_relaxed) == Mode::kServe; }

MEMREEL_INLINE bool serves() {
    return is_known_to_serve() ||
           (mode.load(std::memory_order_relaxed) == Mode::kUndecided && decide_mode() == Mode::kServe);
}

template <class... Extra>
MEMREEL_INLINE void* allocate(size_t size, const Extra&...) {
    return allocator.malloc(std::max<size_t>(size, 1));
}

template <class... Extra>
MEMREEL_INLINE void* allocate(size_t size, align_val_t alignment, const Extra&...) {
    void* block = nullptr;
    const size_t aligned_to = std::max(static_cast<size_t>(alignment), sizeof(void*));
    return allocator.posix_memalign(&block, aligned_to, std::max<size_t>(size, 1)) == 0 ? block : nullptr;
}

// Out of memory: the real operator runs the new handler and throws. It is looked up afresh, because
// the C++ runtime may belong to a plugin.
template <class... Extra>
[[gnu::noinline, gnu::cold]] void* retry(const char* name, Caller caller, size_t size, Extra... extra) {
    const Definition real = find_definition(name);
    const bool seen_by_malloc = real.address != nullptr && real.module != find_definition("malloc").module;
    // Otherwise the real operator's own call of malloc is about to be recorded, whether it fails or not.
    if (!seen_by_malloc) {
        errno = ENOMEM;
        record_failure_and_make_room(Kind::kFailedMalloc, caller, size);
    }
    if (real.address == nullptr) return nullptr;
    void* block = reinterpret_cast<void* (*)(size_t, Extra...)>(past_patch(real.address))(size, extra...);
    return seen_by_malloc ? block : try_allocate_block(caller, size, [=] { return block; });
}

// As with malloc, the operators end in a tail call of one of these three, so their caller is still the
// program.

template <class... Extra>
[[gnu::noinline]] void* record_new(size_t size, std::type_identity_t<Extra>... extra,
                                   Next<void*(size_t, Extra...)>& next) {
    if (!serves() && next.get() != nullptr) [[unlikely]] {
        return next(size, extra...);
    }
    const Caller caller = Caller::here();
    void* block = try_allocate_block(caller, size, [&] { return allocate(size, extra...); });
    if (block == nullptr) [[unlikely]] {
        block = retry<Extra...>(next.name(), caller, size, extra...);
    }
    return block;
}

template <class... Extra>
[[gnu::noinline]] void* skip_new(size_t size, std::type_identity_t<Extra>... extra,
                                 Next<void*(size_t, Extra...)>& next) {
    void* block = allocate(size, extra...);
    return block != nullptr ? block : retry<Extra...>(next.name(), Caller::here(), size, extra...);
}

template <class... Extra>
[[gnu::noinline]] void record_delete(void* block, std::type_identity_t<Extra>... extra,
                                     Next<void(void*, Extra...)>& next) {
    if (!serves() && next.get() != nullptr) [[unlikely]] {
        return next(block, extra...);
    }
    free_block(Caller::here(), block);
}

template <class... Extra>
MEMREEL_INLINE void* new_block(Next<void*(size_t, Extra...)>& next, size_t size,
                               std::type_identity_t<Extra>... extra) {
    return is_known_to_serve() && skip_by_sampling(size) ? skip_new<Extra...>(size, extra..., next)
                                                         : record_new<Extra...>(size, extra..., next);
}

template <class... Extra>
MEMREEL_INLINE void delete_block(Next<void(void*, Extra...)>& next, void* block,
                                 std::type_identity_t<Extra>... extra) {
    was_skipped_by_sampling(address_of(block)) && is_known_to_serve()
        ? allocator.free(block)
        : record_delete<Extra...>(block, extra..., next);
}

}  // namespace

// Each defines the single and the array form. `mangled` is the end of their symbols.
#define NEW_OPERATORS(mangled, parameters, specifier, ...)             \
    MEMREEL_EXPORT void* operator new parameters specifier {           \
        static constinit Next<void * parameters> next{"_Znw" mangled}; \
        return new_block(next, __VA_ARGS__);                           \
    }                                                                  \
    MEMREEL_EXPORT void* operator new[] parameters specifier {         \
        static constinit Next<void * parameters> next{"_Zna" mangled}; \
        return new_block(next, __VA_ARGS__);                           \
    }
#define DELETE_OPERATORS(mangled, parameters, ...)                     \
    MEMREEL_EXPORT void operator delete parameters noexcept {          \
        static constinit Next<void parameters> next{"_ZdlPv" mangled}; \
        delete_block(next, __VA_ARGS__);                               \
    }                                                                  \
    MEMREEL_EXPORT void operator delete[] parameters noexcept {        \
        static constinit Next<void parameters> next{"_ZdaPv" mangled}; \
        delete_block(next, __VA_ARGS__);                               \
    }

NEW_OPERATORS("m", (size_t size), , size)
NEW_OPERATORS("mRKSt9nothrow_t", (size_t size, const nothrow_t& tag), noexcept, size, tag)
NEW_OPERATORS("mSt11align_val_t", (size_t size, align_val_t align), , size, align)
NEW_OPERATORS("mSt11align_val_tRKSt9nothrow_t", (size_t size, align_val_t align, const nothrow_t& tag),
              noexcept, size, align, tag)

DELETE_OPERATORS("", (void* block), block)
DELETE_OPERATORS("m", (void* block, size_t size), block, size)
DELETE_OPERATORS("RKSt9nothrow_t", (void* block, const nothrow_t& tag), block, tag)
DELETE_OPERATORS("St11align_val_t", (void* block, align_val_t align), block, align)
DELETE_OPERATORS("mSt11align_val_t", (void* block, size_t size, align_val_t align), block, size, align)
DELETE_OPERATORS("St11align_val_tRKSt9nothrow_t", (void* block, align_val_t align, const nothrow_t& tag),
                 block, align, tag)
