#include "recorder/linking/binding.hpp"

#include <algorithm>

#include "recorder/arch/machine.hpp"

namespace memreel::recorder {
namespace {

bool redirect_slot(const MappedElf& caller, const Elf64_Rela& relocation, const MappedElf& owner,
                   std::span<const Binding> bindings) {
    const auto type = static_cast<uint32_t>(ELF64_R_TYPE(relocation.r_info));
    if (!is_call_relocation(type) && !is_address_relocation(type)) return true;
    const auto* slot = reinterpret_cast<const uint64_t*>(caller.bias() + relocation.r_offset);
    if (!owner.contains(*slot)) return true;
    const auto binding = std::ranges::find(bindings, caller.name_of(relocation), &Binding::name);
    if (binding == bindings.end() || !owner.contains(binding->real)) return true;
    if (caller.identity() != owner.identity())
        return *slot != binding->real || caller.overwrite(slot, binding->hook);
    // A slot that is bound lazily would get the hook at its first call.
    return *slot == binding->real || !is_call_relocation(type) || caller.overwrite(slot, binding->real);
}

}  // namespace

bool redirect_symbol(const MappedElf& owner, Binding& binding) {
    const Elf64_Sym* symbol = owner.symbol(binding.name);
    binding.real = owner.bias() + symbol->st_value;
    return owner.overwrite(&symbol->st_value, binding.hook - owner.bias());
}

bool redirect_calls(const MappedElf& owner, std::span<const Binding> bindings) {
    bool all = true;
    for_each_module([&](const MappedElf& caller) {
        for (const auto& table : caller.relocations()) {
            for (const Elf64_Rela& relocation : table)
                all &= redirect_slot(caller, relocation, owner, bindings);
        }
        return false;
    });
    return all;
}

}  // namespace memreel::recorder
