#include "collector/attach/linked_hooks.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "collector/image/image.hpp"
#include "collector/launch/preload.hpp"
#include "collector/proc.hpp"
#include "ring/errand.hpp"

namespace memreel::collector {
namespace {

using ring::PatchSlot;

uint64_t patch_state_in(uint64_t attach_state) { return attach_state + offsetof(ring::AttachState, linked); }

void put_patched_module(const Target& target, uint64_t state, size_t index,
                        const ring::PatchedModule& module) {
    target.memory.put(patch_state_in(state) + offsetof(ring::PatchState, modules) + index * sizeof module,
                      module);
}

// Empty if they cannot be read.
std::vector<PatchSlot> read_patch_slots(const Target& target, uint64_t address, uint64_t count) {
    constexpr uint64_t kMaxSlots = 4096;
    std::vector<PatchSlot> slots(std::min(count, kMaxSlots));
    const size_t bytes = slots.size() * sizeof(PatchSlot);
    if (target.memory.read(address, slots.data(), bytes) != bytes) slots.clear();
    return slots;
}

bool target_holds(const Target& target, const PatchSlot::Write& write) {
    auto present = write.bytes;
    return write.size <= present.size() &&
           target.memory.read(write.address, present.data(), write.size) == write.size &&
           present == write.bytes;
}

void write_to_target(const Target& target, const PatchSlot::Write& write) {
    if (write.size != 0) target.memory.write(write.address, write.bytes.data(), write.size);
}

// Invalid if the file has been replaced since the process loaded it.
Descriptor open_loaded_file(const Target& target, const TargetModules::Module& module, bool is_executable) {
    constexpr size_t kComparedBytes = 1024;
    const std::string mapped =
        module.path.starts_with("/dev/") ? "" : target.memory.read_bytes(module.range.begin, kComparedBytes);
    if (!mapped.starts_with(ELFMAG)) return {};
    const std::string path =
        fmt::format("/proc/{}/{}", target.pid, is_executable ? "exe" : "root" + module.path);
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    std::string stored(mapped.size(), '\0');
    const bool is_same =
        pread(file.get(), stored.data(), stored.size(), 0) == std::ssize(stored) && stored == mapped;
    return is_same ? std::move(file) : Descriptor();
}

}  // namespace

LinkedHooks::LinkedHooks(const Target& target, AllocatorFinder& finder) : target_(target) {
    const std::string executable = executable_of(target.pid);
    for (const TargetModules::Module& module : target.modules.all()) {
        if (module.range == target.libc || module.range == target.loader ||
            module.path.ends_with(kRecorderName))
            continue;
        const bool is_executable = module.path == executable;
        const auto found =
            finder.inspect(module.path, open_loaded_file(target, module, is_executable), is_executable);
        GElf_Addr bias = 0;
        if (found == nullptr || dwfl_module_getelf(module.handle, &bias) == nullptr) continue;
        if (!found->allocators.pool_errors.empty()) throw Error("{}", found->allocators.pool_errors.front());
        modules_.push_back({module.path, module.range.begin, bias, found});
    }
    if (const auto missing = finder.missing_pools(); !missing.empty())
        throw Error("{}", describe_missing(*missing.front()));

    const auto others = std::ranges::stable_partition(
        modules_, [](const Module& module) { return module.found->allocators.functions() != 0; });
    const size_t with_functions = modules_.size() - others.size();
    wished_ = std::min(with_functions, ring::kMaxSlotWishes);
    for (size_t index = 0; index < with_functions; ++index) {
        if (index < wished_) {
            modules_[index].slots = find_earlier_slots(modules_[index]);
        } else {
            modules_[index].failure =
                fmt::format("an attach hooks the allocators of {} modules at most", wished_);
        }
    }
}

ModuleAllocators::Plan LinkedHooks::plan(const Module& module, uint64_t slots, uint64_t hook) const {
    return module.found->allocators.plan({module.bias, slots, hook, target_.has_shadow_stack});
}

// A thread may still be in the slots of an earlier recording, so they serve again only if nothing in them
// changes.
uint64_t LinkedHooks::find_earlier_slots(const Module& module) const {
    if (!target_.recorder) return 0;
    const auto state = target_.memory.get<ring::PatchState>(
        patch_state_in(target_.recorder->begin + target_.file.attach_state));
    for (const ring::PatchedModule& earlier : state.modules) {
        try {
            if (earlier.bias == module.bias && earlier.functions == module.found->allocators.functions() &&
                read_patch_slots(target_, earlier.slots, earlier.functions) ==
                    plan(module, earlier.slots, state.hook).slots)
                return earlier.slots;
        } catch (const Error&) {
            // They were another module's.
        }
    }
    return 0;
}

std::array<ring::SlotWish, ring::kMaxSlotWishes> LinkedHooks::wishes() const {
    std::array<ring::SlotWish, ring::kMaxSlotWishes> list{};
    for (size_t index = 0; index < wished_; ++index) {
        const Module& module = modules_[index];
        list[index] = {module.near,
                       module.slots != 0 ? 0 : module.found->allocators.functions() * sizeof(PatchSlot)};
    }
    return list;
}

void LinkedHooks::patch(uint64_t state, const std::function<void(const EntryPatch&)>& move_threads,
                        const std::vector<uint64_t>& unmovable) {
    unpatch_linked_allocators(target_, state);
    const auto granted = target_.memory.get<ring::PatchState>(patch_state_in(state)).granted;
    for (size_t index = 0; index < wished_; ++index) {
        Module& module = modules_[index];
        module.is_hooked_already = granted[index] == ring::SlotWish::kHookedAlready;
        if (module.is_hooked_already) continue;
        if (module.slots == 0) module.slots = granted[index];
        try {
            apply(module, state, move_threads, unmovable);
        } catch (const Error& error) {
            module.failure = error.what();
        }
    }
}

// The program is sound after each write, in case memreel dies before the next.
void LinkedHooks::apply(const Module& module, uint64_t state,
                        const std::function<void(const EntryPatch&)>& move_threads,
                        const std::vector<uint64_t>& unmovable) const {
    if (module.slots == 0) throw Error("there is no room for trampolines near it");
    const auto known = target_.memory.get<ring::PatchState>(patch_state_in(state));
    auto entry = std::ranges::find(known.modules, module.slots, &ring::PatchedModule::slots);
    if (entry == known.modules.end())
        entry = std::ranges::find(known.modules, uint64_t{0}, &ring::PatchedModule::functions);
    if (entry == known.modules.end()) throw Error("earlier attaches have used up the room for patches");

    const ModuleAllocators::Plan planned = plan(module, module.slots, known.hook);
    const EntryPatch moves{.moves = planned.moves};
    if (!std::ranges::all_of(planned.slots,
                             [&](const PatchSlot& slot) { return target_holds(target_, slot.undo); }))
        throw Error("its code is not as its file has it");
    if (std::ranges::any_of(unmovable, [&](uint64_t address) { return moves.moved(address) != address; }))
        throw Error("a signal has interrupted a thread in its first instructions");
    target_.memory.write(module.slots, planned.slots.data(), planned.slots.size() * sizeof(PatchSlot));
    put_patched_module(target_, state, entry - known.modules.begin(),
                       {module.bias, module.slots, planned.slots.size(), 1});
    move_threads(moves);
    for (const PatchSlot& slot : planned.slots) {
        write_to_target(target_, slot.padding);
        write_to_target(target_, slot.entry);
    }
}

bool LinkedHooks::has_malloc_heap() const {
    return std::ranges::any_of(modules_, [](const Module& module) {
        return !module.is_hooked_already && !module.found->allocators.malloc_names.empty();
    });
}

void LinkedHooks::tell(Image& image) const {
    image.call([modules = modules_](ImageRecording& recording) {
        for (const Module& module : modules)
            recording.allocators().adopt(module.path, module.is_hooked_already ? nullptr : module.found,
                                         module.failure);
    });
}

void unpatch_linked_allocators(const Target& target, uint64_t state) {
    auto modules = target.memory.get<ring::PatchState>(patch_state_in(state)).modules;
    for (size_t index = 0; index < modules.size(); ++index) {
        ring::PatchedModule& module = modules[index];
        if (module.functions == 0) continue;
        if (std::exchange(module.keeps_slots, 1) == 0) put_patched_module(target, state, index, module);
        for (const PatchSlot& slot : read_patch_slots(target, module.slots, module.functions)) {
            if (target_holds(target, slot.entry)) write_to_target(target, slot.undo);
        }
    }
}

}  // namespace memreel::collector
