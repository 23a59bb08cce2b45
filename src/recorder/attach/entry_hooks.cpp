#include "recorder/attach/entry_hooks.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include "recorder/hooks/extension_hooks.hpp"
#include "recorder/linking/code_memory.hpp"
#include "recorder/linking/dynamic_symbols.hpp"
#include "recorder/session/reentrancy_guard.hpp"
#include "ring/extension_list.hpp"

extern "C" {
extern MEMREEL_HIDDEN const char memreel_entrances[], memreel_onward_thunks[];
}

namespace memreel::recorder {

constinit ring::AttachState attach_state{};
// The name under which the collector finds it.
extern MEMREEL_EXPORT ring::AttachState exported_attach_state asm("memreel_attach_state")
    __attribute__((alias("memreel_own_attach_state")));

namespace {

using ring::EntryHook;

constexpr size_t kThunkBytes = 16;

// These are hooked where malloc's own module defines them. Where several names are one function, the first
// counts. The C++ runtime's operators need no hook, as they call malloc.
constexpr std::string_view kAllocatorFunctions =
    "malloc free calloc realloc memalign aligned_alloc posix_memalign valloc pvalloc reallocarray free_sized "
    "free_aligned_sized _Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t _ZnwmSt11align_val_t "
    "_ZnamSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t _ZdlPv "
    "_ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t _ZdlPvSt11align_val_t "
    "_ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t _ZdlPvSt11align_val_tRKSt9nothrow_t "
    "_ZdaPvSt11align_val_tRKSt9nothrow_t ";

// These are hooked in the first library that defines them. __register_frame is not, since a table that is
// withdrawn between two attaches would be read after it has been freed.
constexpr std::string_view kLibcFunctions =
    "mmap mmap64 munmap mremap madvise mprotect sbrk brk shmat shmdt execl execlp execle execv execvp execve "
    "execvpe fexecve execveat posix_spawn posix_spawnp pidfd_spawn pidfd_spawnp system popen dlclose "
    "pthread_create pthread_join pthread_setname_np clone mlockall prctl syscall sigaction signal "
    "__sysv_signal ";

// Here libc's own calls count too. An exit handler that is registered this late would run before the
// program's, so the last look at the memory is taken in the `_exit` with which `exit` ends.
constexpr std::string_view kExitFunctions = "exit _exit ";

// Each name is listed once at most.
static_assert(ring::kExtensions.size() + std::ranges::count(kAllocatorFunctions, ' ') +
                  std::ranges::count(kLibcFunctions, ' ') + std::ranges::count(kExitFunctions, ' ') <=
              ring::kMaxEntryHooks);

std::span<EntryHook> entry_hooks() { return {attach_state.hooks.data(), attach_state.hook_count}; }

uint64_t thunk_of(const char* thunks, const EntryHook& entry) {
    return reinterpret_cast<uint64_t>(thunks + kThunkBytes * (&entry - attach_state.hooks.data()));
}

EntryHook* find_entry(uint64_t function) {
    const auto found = std::ranges::find(entry_hooks(), function, &EntryHook::function);
    return found != entry_hooks().end() ? &*found : nullptr;
}

// Null unless the function is new to the list.
EntryHook* add_entry(const MappedElf& module, std::string_view name, uint64_t hook) {
    const Elf64_Sym* symbol = module.symbol(name);
    if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) return nullptr;
    const uint64_t function = module.bias() + symbol->st_value;
    if (find_entry(function) != nullptr) return nullptr;
    EntryHook& entry = attach_state.hooks[attach_state.hook_count++];
    const auto [begin, end] = module.code_around(function);
    entry = {.hook = hook,
             .original = function,
             .inner_begin = begin,
             .inner_bytes = end - begin,
             .function = function,
             .size = symbol->st_size,
             .entrance = thunk_of(memreel_entrances, entry)};
    std::copy_n(name.data(), std::min(name.size(), entry.name.size() - 1), entry.name.data());
    return &entry;
}

template <class Visit>
void for_each_name(std::string_view names, Visit visit) {
    while (!names.empty()) {
        const auto size = static_cast<size_t>(std::ranges::find(names, ' ') - names.begin());
        visit(std::string_view(names.data(), size));
        names.remove_prefix(size + 1);
    }
}

// The executable comes first, and is left out: as with preloading, what it defines stays in front of the
// hooks.
std::optional<MappedElf> first_library_with(std::string_view name) {
    std::optional<MappedElf> found;
    bool is_library = false;
    for_each_module([&](const MappedElf& module) {
        if (std::exchange(is_library, true) && module.identity() != _DYNAMIC &&
            module.symbol(name) != nullptr)
            found = module;
        return found.has_value();
    });
    return found;
}

// Before all other constructors, which look up the functions that their hooks go on to.
[[gnu::constructor(101)]] void list_entry_hooks() {
    attach_state.activity_offset = reinterpret_cast<uint64_t>(&local.activity) - thread_pointer();
    attach_state.gap_offset = reinterpret_cast<uint64_t>(&local.gap) - thread_pointer();
    if (!was_loaded_late()) return;
    std::optional<MappedElf> recorder;
    for_each_module([&](const MappedElf& module) {
        if (module.identity() == _DYNAMIC) recorder = module;
        return recorder.has_value();
    });
    const std::optional<MappedElf> allocator_module = first_library_with("malloc");
    if (!recorder || !allocator_module) return;
    const auto hook_of = [&](std::string_view name) {
        return reinterpret_cast<uint64_t>(recorder->find(name));
    };
    const auto add_libc_hook = [&](std::string_view name) {
        const std::optional<MappedElf> module = first_library_with(name);
        return module ? add_entry(*module, name, hook_of(name)) : nullptr;
    };
    for_each_name(kAllocatorFunctions,
                  [&](std::string_view name) { add_allocator_hook(*allocator_module, name, hook_of(name)); });
    for_each_name(kLibcFunctions, add_libc_hook);
    for_each_name(kExitFunctions, [&](std::string_view name) {
        if (EntryHook* entry = add_libc_hook(name)) entry->inner_bytes = 0;
    });
    list_extension_hooks();
}

}  // namespace

uint64_t add_allocator_hook(const MappedElf& allocator_module, std::string_view name, uint64_t hook) {
    EntryHook* entry = add_entry(allocator_module, name, hook);
    if (entry == nullptr) return 0;
    entry->is_allocator = 1;
    return thunk_of(memreel_onward_thunks, *entry);
}

void prepare_for_patches(uint64_t libc_malloc_begin, uint64_t libc_malloc_end) {
    constexpr uint64_t kSameModule = 64 << 20;
    uint64_t room = 0;
    uint64_t room_end = 0;
    uint64_t near = 0;
    for (EntryHook& entry : entry_hooks()) {
        if (entry.is_allocator != 0 && entry.inner_begin <= libc_malloc_begin &&
            libc_malloc_end <= entry.inner_begin + entry.inner_bytes) {
            entry.inner_begin = libc_malloc_begin;
            entry.inner_bytes = libc_malloc_end - libc_malloc_begin;
        }
        if (entry.slot != 0) continue;
        if (room == room_end || entry.function - near + kSameModule > 2 * kSameModule) {
            const size_t left = static_cast<size_t>(entry_hooks().data() + entry_hooks().size() - &entry);
            near = entry.function;
            room = map_code_near(near, left * ring::kEntrySlotBytes);
            room_end = room != 0 ? room + left * ring::kEntrySlotBytes : 0;
        }
        if (room != 0) entry.slot = std::exchange(room, room + ring::kEntrySlotBytes);
    }
}

void* past_patch(void* function) {
    const EntryHook* entry = find_entry(reinterpret_cast<uint64_t>(function));
    return entry != nullptr ? reinterpret_cast<void*>(thunk_of(memreel_onward_thunks, *entry)) : function;
}

}  // namespace memreel::recorder
