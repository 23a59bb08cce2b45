#pragma once

// What a function's machine code refers to. Each processor has a folder that implements the decoding.

#include <array>
#include <optional>
#include <span>

#include "collector/allocators/module_code.hpp"
#include "ring/signature.hpp"

namespace memreel::collector {

// Where a call leads: to a function of the module, or else to an import.
struct Callee {
    const FunctionSymbol* function = nullptr;
    std::string_view name;
};

// A function that only passes its arguments on to another, and returns that one's result.
struct Thunk {
    // `passed` has for each of the callee's arguments the thunk's that it is, or Signature::kNone.
    static Thunk of(const Callee& callee, std::span<const int8_t, ring::kRegisterArguments> passed);

    Callee callee;
    // For each of the thunk's arguments, its position among the callee's, or Signature::kNone.
    std::array<int8_t, ring::kRegisterArguments> positions{};
};

class CodeReferences {
public:
    explicit CodeReferences(const ModuleCode& module);

    // Those that it calls, jumps to or takes the address of.
    std::vector<Callee> callees_of(const FunctionSymbol& function) const;
    std::optional<Thunk> as_thunk(const FunctionSymbol& function) const;

    // The functions that have an instruction like the first one by which `function` changes a variable.
    // Nothing if it has none.
    std::optional<std::vector<const FunctionSymbol*>> sharing_store_with(
        const FunctionSymbol& function) const;
    std::vector<const FunctionSymbol*> callers_of(const FunctionSymbol& function) const;

private:
    static bool is_relative_relocation(uint64_t type);
    std::optional<Callee> callee_at(uint64_t address) const;
    // An entry of the procedure linkage table has no symbol, and jumps through a slot.
    std::optional<Callee> callee_of_stub(uint64_t address) const;
    std::optional<Callee> callee_through(uint64_t slot) const;
    // In the global offset table. The function's own address if it has none.
    uint64_t slot_of(const FunctionSymbol& function) const;

    const ModuleCode& module_;
    absl::flat_hash_map<uint64_t, Callee> slots_;  // of the global offset table
};

}  // namespace memreel::collector
