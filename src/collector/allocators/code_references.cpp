#include "collector/allocators/code_references.hpp"

namespace memreel::collector {

Thunk Thunk::of(const Callee& callee, std::span<const int8_t, ring::kRegisterArguments> passed) {
    Thunk thunk{callee};
    thunk.positions.fill(ring::Signature::kNone);
    // A later register may hold a leftover copy, which the callee does not take.
    for (size_t position = passed.size(); position-- != 0;) {
        if (passed[position] != ring::Signature::kNone)
            thunk.positions[passed[position]] = static_cast<int8_t>(position);
    }
    return thunk;
}

CodeReferences::CodeReferences(const ModuleCode& module) : module_(module) {
    Elf* elf = module.binary().elf();
    const symbols::ElfSection* symbols = module.binary().section(".dynsym");
    for (const symbols::ElfSection& section : module.binary().sections()) {
        if (section.header.sh_type != SHT_RELA || symbols == nullptr) continue;
        Elf_Data* entries = elf_getdata(section.handle, nullptr);
        GElf_Rela relocation{};
        for (int index = 0; gelf_getrela(entries, index, &relocation) != nullptr; ++index) {
            GElf_Sym symbol{};
            if (is_relative_relocation(GELF_R_TYPE(relocation.r_info))) {
                const FunctionSymbol* function = module.function_around(relocation.r_addend);
                if (function != nullptr) slots_[relocation.r_offset] = {function, function->name};
            } else if (gelf_getsym(elf_getdata(symbols->handle, nullptr), GELF_R_SYM(relocation.r_info),
                                   &symbol) != nullptr) {
                const char* name = elf_strptr(elf, symbols->header.sh_link, symbol.st_name);
                if (name != nullptr) slots_[relocation.r_offset] = {module.function(name), name};
            }
        }
    }
}

std::optional<Callee> CodeReferences::callee_through(uint64_t slot) const {
    const auto found = slots_.find(slot);
    return found != slots_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Callee> CodeReferences::callee_at(uint64_t address) const {
    const FunctionSymbol* function = module_.function_around(address);
    if (function == nullptr) return callee_of_stub(address);
    return function->address == address ? std::optional(Callee{function, function->name}) : std::nullopt;
}

uint64_t CodeReferences::slot_of(const FunctionSymbol& function) const {
    uint64_t own_slot = function.address;
    const symbols::ElfSection* table = module_.binary().section(".got");
    for (const auto& [slot, callee] : slots_) {
        if (table != nullptr && slot - table->header.sh_addr < table->header.sh_size &&
            callee.function != nullptr && callee.function->address == function.address)
            own_slot = slot;
    }
    return own_slot;
}

}  // namespace memreel::collector
