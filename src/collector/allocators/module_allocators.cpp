#include "collector/allocators/module_allocators.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "collector/allocators/known_allocators.hpp"
#include "collector/allocators/pool_functions.hpp"
#include "collector/allocators/rust_allocator.hpp"
#include "symbols/demangle.hpp"

namespace memreel::collector {
namespace {

static_assert(sizeof(ring::PatchSlot::trampoline) == kPatchSlotBytes &&
              offsetof(ring::PatchSlot, trampoline) == 0);

// A plan looks this far around the displaced instructions, for padding.
constexpr uint64_t kCodeMargin = 32;

ring::PatchSlot::Write as_slot_write(const CodeWrite& code) {
    ring::PatchSlot::Write write{code.address, static_cast<uint8_t>(code.bytes.size())};
    std::ranges::copy(code.bytes, write.bytes.begin());
    return write;
}

size_t copy_code(std::span<const uint8_t> code, std::span<uint8_t> out) {
    const size_t size = std::min(code.size(), out.size());
    std::copy_n(code.begin(), size, out.begin());
    return size;
}

}  // namespace

ModuleAllocators::ModuleAllocators(ModuleCode& module, bool is_executable,
                                   const std::vector<PoolSpec>& pools) {
    if (module.is_stripped() &&
        (!pools.empty() || may_hide_allocator(module) || has_own_rust_allocator(module)))
        module.use_debug_file();
    Findings findings;
    find_known_allocators(module, is_executable, findings);
    if (!findings.allocators.empty() && findings.allocators.back().name == kOwnMallocName)
        find_inlined_copies(module, findings.allocators.back(), findings);
    find_rust_allocator(module, findings);
    find_block_caches(module, findings);
    for (const FoundAllocator& allocator : findings.allocators) {
        try {
            add(module, allocator);
            malloc_names.push_back(allocator.name);
        } catch (const Error& error) {
            findings.caveats.push_back({fmt::format(
                "{} has {} built in, whose blocks cannot be seen: {}.", module.path(),
                allocator.name == kOwnMallocName ? "a malloc of its own" : allocator.name, error.what())});
        }
    }
    for (size_t number = 0; number < pools.size(); ++number) {
        try {
            if (!find_pool(module, pools[number], number, findings)) continue;
            add(module, findings.allocators.back());
        } catch (const Error& error) {
            pool_errors.push_back(fmt::format("--allocator '{}': {}", pools[number].text, error.what()));
        }
        pools_found.push_back(number);
    }
    std::ranges::move(findings.caveats, std::back_inserter(caveats));
}

void ModuleAllocators::add(const ModuleCode& module, const FoundAllocator& allocator) {
    const ReadCode read = [&](uint64_t address, std::span<uint8_t> out) {
        return copy_code(module.bytes(address, out.size()), out);
    };
    std::vector<Function> added;
    for (const auto& [symbol, hook] : allocator.functions) {
        if (std::ranges::count(functions_, symbol.address, &Function::address) != 0) continue;
        Function function{symbols::demangle(symbol.name), symbol.address, hook};
        try {
            function.shape =
                plan_entry_patch({symbol.address, symbol.size, symbol.address, 1, 1}, read).shape;
        } catch (const Error& error) {
            if (hook.signature.effect == ring::Effect::kMapMemory) continue;
            // It is a bare return, so the blocks do keep their memory.
            if (hook.signature.effect == ring::Effect::kFree && symbol.size == 1) {
                caveats.push_back({fmt::format("{} in {} does nothing and is too short to hook, so the "
                                               "blocks that it is given stay live.",
                                               function.name, module.path()),
                                   CaveatKind::kOther});
                continue;
            }
            throw Error("{} cannot be patched, because {}", function.name, error.what());
        }
        const bool has_margin =
            module.bytes(symbol.address - kCodeMargin, kCodeMargin + 1).size() > kCodeMargin;
        function.code_address = symbol.address - (has_margin ? kCodeMargin : 0);
        const std::span<const uint8_t> code =
            module.bytes(function.code_address, function.shape.function_bytes + 2 * kCodeMargin);
        function.code.assign(code.begin(), code.end());
        added.push_back(std::move(function));
    }
    std::ranges::move(added, std::back_inserter(functions_));
    names.push_back(allocator.name);
}

ModuleAllocators::Plan ModuleAllocators::plan(const Placement& placement) const {
    Plan result;
    for (const Function& function : functions_) {
        const uint64_t address = placement.slots + result.slots.size() * sizeof(ring::PatchSlot);
        const ReadCode read = [&](uint64_t at, std::span<uint8_t> out) -> size_t {
            const uint64_t offset = at - placement.bias - function.code_address;
            return offset < function.code.size() ? copy_code(std::span(function.code).subspan(offset), out)
                                                 : 0;
        };
        const auto route = static_cast<uint64_t>(function.hook.route());
        EntryPatch patch;
        try {
            patch = plan_entry_patch({.function = placement.bias + function.address,
                                      .slot = address,
                                      .hook = placement.hook + route * ring::kRouteBytes,
                                      .tag = address + offsetof(ring::PatchSlot, function),
                                      .has_shadow_stack = placement.has_shadow_stack,
                                      .shape = function.shape},
                                     read);
        } catch (const Error& error) {
            throw Error("{} cannot be patched, because {}", function.name, error.what());
        }
        ring::PatchSlot& slot = result.slots.emplace_back();
        std::ranges::copy(patch.trampoline.bytes, slot.trampoline.begin());
        slot.function = function.hook;
        slot.function.original = patch.original;
        if (patch.writes.size() > 1) slot.padding = as_slot_write(patch.writes.front());
        slot.entry = as_slot_write(patch.writes.back());
        slot.undo = as_slot_write(patch.undo.front());
        result.moves.insert(result.moves.end(), patch.moves.begin(), patch.moves.end());
    }
    return result;
}

}  // namespace memreel::collector
