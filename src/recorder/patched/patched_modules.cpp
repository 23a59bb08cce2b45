#include "recorder/patched/patched_modules.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "recorder/attach/entry_hooks.hpp"
#include "recorder/hooks/blocks.hpp"
#include "recorder/hooks/extension_hooks.hpp"
#include "recorder/linking/code_memory.hpp"
#include "recorder/linking/linkage.hpp"
#include "recorder/linking/mapped_elf.hpp"
#include "recorder/linking/module_finder.hpp"
#include "recorder/patched/patched_hook.hpp"
#include "recorder/safe_read.hpp"

namespace memreel::recorder {
namespace {

using ring::ModuleStep;
using ring::PatchedModule;
using ring::PatchSlot;

// The collector may have to read a large symbol table from a slow disk.
constexpr uint64_t kAnswerTimeoutNanoseconds = 20'000'000'000;

bool holds(const PatchSlot::Write& write) {
    std::array<uint8_t, sizeof write.bytes> present{};
    return copy_safely(present.data(), write.address, write.size) && present == write.bytes;
}

bool apply(const PatchSlot::Write& write, int guard) {
    return write.size == 0 || write_code(write.address, {write.bytes.data(), write.size}, guard);
}

constinit struct {
    uint64_t loads_seen = 0;
    // These belong to the session of this generation.
    uint32_t generation = 0;
    uint32_t serial = 0;
    bool has_given_up = false;
    Arena::Piece reply;
    size_t reply_bytes = 0;
} patching;

std::span<const PatchSlot> slots_of(const PatchedModule& module) {
    return {reinterpret_cast<const PatchSlot*>(module.slots), module.functions};
}

bool is_patched(const PatchedModule& module) {
    return std::ranges::any_of(slots_of(module), [](const PatchSlot& slot) { return holds(slot.entry); });
}

bool is_loaded(uint64_t bias) {
    const link_map* map = module_list().r_map;
    while (map != nullptr && map->l_addr != bias) map = map->l_next;
    return map != nullptr;
}

// A module that was unloaded has taken its patches along, and no thread can be in its slots. Another may have
// come to the same place. So may a debugger's breakpoints, and then the slots must stay.
void drop_unloaded_modules() {
    for (PatchedModule& module : attach_state.linked.modules) {
        if (module.functions == 0 || module.keeps_slots != 0 || is_patched(module)) continue;
        if (!is_loaded(module.bias) || holds(slots_of(module).front().undo))
            system_call(SYS_munmap, module.slots, slots_of(module).size_bytes());
        module = {};
    }
}

// The preloaded hooks stand for a shared allocator.
bool is_hooked_already(uint64_t address) {
    return allocator.has_code_at(address) || is_in_extended_allocator(address);
}

// The same for each load of a file, and different for another build. It reads only what the loader has read.
uint64_t key_of(const link_map& map) {
    uint64_t hash = 0;
    const auto add = [&](uint64_t word) { hash = (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15; };
    for (const char letter : std::string_view(name_of(map))) add(letter);
    add(address_of(map.l_ld) - map.l_addr);
    for (const Elf64_Dyn* entry = map.l_ld; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_FINI || entry->d_tag == DT_STRSZ || entry->d_tag == DT_RELASZ)
            add(entry->d_un.d_val);
    }
    // The executable has no name here. This tells it from a stripped copy.
    if (const uint64_t segments = address_of(linkage().executable_segments.data());
        is_executable(map) && segments % ring::kMinPageBytes == sizeof(Elf64_Ehdr))
        add(reinterpret_cast<const Elf64_Ehdr*>(segments)[-1].e_shoff);
    return hash;
}

class ModulePatcher {
public:
    ModulePatcher(RingWriter& ring, const link_map& map)
        : ring_(ring), map_(map), query_{.key = key_of(map), .bias = map.l_addr} {}

    void run() {
        if (is_hooked_already(address_of(map_.l_ld))) {
            if (!module_defines(map_.l_ld, "__libc_start_main")) tell(ModuleStep::kHookedAlready);
            return;
        }
        const auto is_this = [&](const PatchedModule& module) {
            return module.bias == map_.l_addr && is_patched(module);
        };
        if (session.channel().bell().plain_modules.contains(query_.key) ||
            std::ranges::any_of(attach_state.linked.modules, is_this))
            return;
        query_.exports_malloc = MappedElf(map_).symbol("malloc") != nullptr ? 1 : 0;
        if (const uint32_t functions = ask(ModuleStep::kInspect); functions != 0 && !patch(functions))
            tell(ModuleStep::kRefused);
    }

private:
    void tell(ModuleStep step) {
        const auto& [ignored, serial, key, bias, exports_malloc, slots, hook, reply_offset] = query_;
        ring_.write_with_text(
            Kind::kModuleQuery, 0,
            {static_cast<Word>(step), serial, key, bias, exports_malloc, slots, hook, reply_offset},
            {name_of(map_)});
    }

    // Returns the number of functions, or 0 if there is no answer.
    uint32_t ask(ModuleStep step) {
        if (patching.has_given_up) return 0;
        ring::ModuleMailbox& mailbox = session.channel().control().modules;
        query_.serial = ++patching.serial;
        tell(step);
        ring_.wake_collector();
        const uint64_t deadline = monotonic_nanoseconds() + kAnswerTimeoutNanoseconds;
        const timespec look_again{0, 50'000'000};
        for (uint32_t answered = 0; (answered = mailbox.answered) != patching.serial;) {
            if (!session.channel().is_open() || !session.channel().collector_listens() ||
                monotonic_nanoseconds() > deadline) {
                patching.has_given_up = true;
                tell(ModuleStep::kRefused);
                return 0;
            }
            system_call(SYS_futex, &mailbox.answered, FUTEX_WAIT, answered, &look_again);
        }
        return mailbox.functions;
    }

    // False if the kernel refuses, or the code is not what the collector has found in the file.
    bool patch(uint32_t functions) {
        const size_t bytes = ring::round_up_to_page(functions * sizeof(PatchSlot));
        if (patching.reply_bytes < bytes) {
            patching.reply = session.channel().memory().take(bytes, Demand::kOptional);
            patching.reply_bytes = patching.reply.address != nullptr ? bytes : 0;
        }
        if (patching.reply_bytes == 0 || may_not_write_code) return false;
        const std::optional<ModuleLocation> module = find_module(address_of(map_.l_ld));
        query_.slots = map_code_near(module ? module->extent.begin : address_of(map_.l_ld), bytes);
        if (query_.slots == 0) return false;
        query_.hook = attach_state.linked.hook = reinterpret_cast<uint64_t>(&memreel_patched_entry);
        query_.reply_offset = patching.reply.offset;

        // If the collector has no plan, it has said why.
        const bool has_plan = ask(ModuleStep::kPlan) == functions;
        const std::span slots(reinterpret_cast<const PatchSlot*>(query_.slots), functions);
        if (!has_plan ||
            !write_code(query_.slots,
                        {static_cast<const uint8_t*>(patching.reply.address), slots.size_bytes()}) ||
            !std::ranges::all_of(slots, [](const PatchSlot& slot) { return holds(slot.undo); })) {
            system_call(SYS_munmap, query_.slots, bytes);
            return !has_plan;
        }
        auto& modules = attach_state.linked.modules;
        if (const auto vacant = std::ranges::find(modules, uint64_t{0}, &PatchedModule::functions);
            vacant != modules.end())
            *vacant = {map_.l_addr, query_.slots, functions};
        expect_patched_calls_from_malloc();
        const int guard = module ? guard_of_code(module->segments, map_.l_addr) : 0;
        const SignalsBlocked blocked;
        return std::ranges::all_of(slots, [=](const PatchSlot& slot) {
            return apply(slot.padding, guard) && apply(slot.entry, guard);
        });
    }

    RingWriter& ring_;
    const link_map& map_;
    ring::ModuleQuery query_;
};

// How many modules the loader has ever loaded.
uint64_t count_loads() {
    uint64_t loads = 0;
    dl_iterate_phdr([](dl_phdr_info* module, size_t,
                       void* count) { return *static_cast<uint64_t*>(count) = module->dlpi_adds, 1; },
                    &loads);
    return loads;
}

bool may_have_allocator(const link_map& map) {
    const bool has_file = is_executable(map) || std::ranges::count(std::string_view(map.l_name), '/') != 0;
    return has_file && map.l_ld != nullptr && map.l_ld != _DYNAMIC &&
           (map.l_addr != module_list().r_ldbase || is_executable(map));
}

}  // namespace

void patch_new_modules() {
    const ReentrancyGuard guard;
    if (!guard) return;
    const uint64_t loads = count_loads();
    // They are the last in the list. If some are gone again, a few old ones are looked at once more.
    uint64_t fresh = loads - std::exchange(patching.loads_seen, loads);
    if (fresh == 0) return;
    if (std::exchange(patching.generation, session.generation()) != session.generation()) {
        patching.has_given_up = false;
        patching.reply_bytes = 0;
    }
    drop_unloaded_modules();
    const link_map* map = module_list().r_map;
    while (map->l_next != nullptr) map = map->l_next;
    for (; map != nullptr && fresh-- != 0; map = map->l_prev) {
        if (may_have_allocator(*map)) ModulePatcher(guard->ring, *map).run();
    }
}

void grant_slots(std::span<const ring::SlotWish> wishes) {
    patching.loads_seen = count_loads();
    attach_state.linked.hook = reinterpret_cast<uint64_t>(&memreel_patched_entry);
    for (size_t index = 0; index < wishes.size() && wishes[index].near != 0; ++index) {
        const auto [near, bytes] = wishes[index];
        uint64_t& granted = attach_state.linked.granted[index];
        if (is_hooked_already(near)) {
            granted = ring::SlotWish::kHookedAlready;
        } else {
            granted = bytes != 0 ? map_code_near(near, bytes) : 0;
            expect_patched_calls_from_malloc();
        }
    }
}

}  // namespace memreel::recorder

// The start-up code of every module calls this if it exists, for gprof's sake, right before the module's
// constructors. So it runs before the first of them all, and then within each dlopen, with no wrapper that
// would change where dlopen searches.
extern "C" MEMREEL_EXPORT void __gmon_start__() { memreel::recorder::patch_new_modules(); }
