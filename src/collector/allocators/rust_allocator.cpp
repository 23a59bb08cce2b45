#include "collector/allocators/rust_allocator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "collector/allocators/code_references.hpp"
#include "symbols/demangle.hpp"

namespace memreel::collector {
namespace {

using ring::Signature;

struct RustShim {
    std::string_view name;
    Signature signature;
};

constexpr std::array<RustShim, 4> kRustShims = {{
    {"__rust_alloc", Signature::of(ring::Effect::kAllocate, "s")},
    {"__rust_dealloc", Signature::of(ring::Effect::kFree, "p")},
    {"__rust_alloc_zeroed", Signature::of(ring::Effect::kAllocate, "s")},
    {"__rust_realloc", Signature::of(ring::Effect::kReallocate, "p--s")},
}};

bool has_text(std::string_view name, std::string_view part) { return name.find(part) != name.npos; }

// From Rust 1.88 these names are mangled, always in the v0 scheme. Null if there is none.
const FunctionSymbol* find_rust_function(const ModuleCode& module, std::string_view name) {
    const auto found = std::ranges::find_if(module.plain_functions(), [&](const FunctionSymbol& function) {
        return function.name.ends_with(name) && (function.name == name || function.name.starts_with("_R"));
    });
    return found != module.plain_functions().end() ? &*found : nullptr;
}

// Most programs have it, and it is malloc. The linker keeps its code only if the shims jump there.
bool has_default_allocator(const ModuleCode& module, const FunctionSymbol* dealloc_shim) {
    constexpr uint64_t kMaxJumpBytes = 8;
    return find_rust_function(module, "__rdl_dealloc") != nullptr &&
           find_rust_function(module, "__rg_dealloc") == nullptr &&
           (dealloc_shim == nullptr || dealloc_shim->size <= kMaxJumpBytes);
}

// What link-time optimisation may leave of an allocator whose shims it has inlined. Null if there is none.
const FunctionSymbol* find_dealloc_method(const ModuleCode& module) {
    if (find_rust_function(module, "rust_eh_personality") == nullptr) return nullptr;
    const auto found = std::ranges::find_if(module.functions(), [](const FunctionSymbol& function) {
        return has_text(function.name, "GlobalAlloc") && has_text(function.name, "7dealloc");
    });
    return found != module.functions().end() ? &*found : nullptr;
}

bool is_standard_library(std::string_view symbol) {
    const std::string name = symbols::demangle(symbol);
    return name.starts_with("core::") || name.starts_with("std::") || name.starts_with("alloc::");
}

class RustInspector {
public:
    RustInspector(const ModuleCode& module, const Findings& findings)
        : findings_(findings), references_(module) {}

    // Goes past functions that only pass the arguments on.
    FoundAllocator::Function innermost(const FunctionSymbol& shim, Signature signature) const {
        constexpr int kMaxThunks = 4;
        const FunctionSymbol* function = &shim;
        for (int count = 0; count < kMaxThunks; ++count) {
            const std::optional<Thunk> thunk = references_.as_thunk(*function);
            if (!thunk || thunk->callee.function == nullptr ||
                findings_.hooks(thunk->callee.function->address))
                break;
            Signature moved = signature;
            bool has_all = true;
            for (int8_t* position : {&moved.block, &moved.size}) {
                if (*position != Signature::kNone)
                    has_all &= (*position = thunk->positions[*position]) != Signature::kNone;
            }
            if (!has_all) break;
            function = thunk->callee.function;
            signature = moved;
        }
        // rustc assumes nothing of the registers that a callee uses.
        return {*function, {.signature = signature, .may_wrap_malloc = true, .is_called_by_abi = true}};
    }

    // Takes the function and its helpers as part of the allocator. Returns whether any frees through one that
    // is hooked already.
    bool explore(const FunctionSymbol& function, int depth = 0) {
        constexpr int kMaxDepth = 4;
        if (const auto known = frees_elsewhere_.find(function.address); known != frees_elsewhere_.end())
            return known->second;
        frees_elsewhere_[function.address] = false;
        bool found = false;
        for (const Callee& callee : references_.callees_of(function)) {
            if (callee.function != nullptr ? findings_.hooks(callee.function->address)
                                           : is_shared_free(callee.name)) {
                found = true;
            } else if (callee.function != nullptr && depth < kMaxDepth &&
                       (has_text(callee.name, "GlobalAlloc") || !is_standard_library(callee.name))) {
                found = explore(*callee.function, depth + 1) || found;
            }
        }
        return frees_elsewhere_[function.address] = found;
    }

    // A function outside the allocator that does what this one does first: change its variable, or else call
    // its helper. Null if there is none.
    const FunctionSymbol* find_inlined_copy(const FunctionSymbol& function,
                                            const FoundAllocator& hooked) const {
        std::optional<std::vector<const FunctionSymbol*>> alike = references_.sharing_store_with(function);
        for (const Callee& callee : alike ? std::vector<Callee>{} : references_.callees_of(function)) {
            const auto is_callee = [&](const FoundAllocator::Function& other) {
                return other.symbol.address == callee.function->address;
            };
            if (callee.function == nullptr || is_standard_library(callee.name)) continue;
            if (std::ranges::none_of(hooked.functions, is_callee))
                alike = references_.callers_of(*callee.function);
            break;
        }
        for (const FunctionSymbol* other : alike.value_or(std::vector<const FunctionSymbol*>{})) {
            if (!frees_elsewhere_.contains(other->address) && !has_text(other->name, "GlobalAlloc"))
                return other;
        }
        return nullptr;
    }

private:
    static bool is_shared_free(std::string_view name) {
        return name == "free" || name.ends_with("dallocx") || name.starts_with("mi_free") ||
               name.starts_with("tc_free") || name.starts_with("tc_delete") || name.starts_with("scalable_");
    }

    const Findings& findings_;
    CodeReferences references_;
    absl::flat_hash_map<uint64_t, bool>
        frees_elsewhere_;  // by the address of each of the allocator's functions
};

AllocatorCaveat inlined_rust_caveat(const ModuleCode& module, std::string_view place) {
    return {fmt::format(
        "rustc has inlined the global allocator of {} into {}, whose blocks cannot be seen. Mark the "
        "methods of its GlobalAlloc #[inline(never)], and build without LTO.",
        module.path(), place)};
}

}  // namespace

bool has_own_rust_allocator(const ModuleCode& module) {
    const auto imports = [&](std::string_view name) { return module.imports(name); };
    const bool is_rust = module.section_bytes(".comment").find("rustc version") != std::string_view::npos ||
                         find_rust_function(module, "rust_eh_personality") != nullptr;
    // A module that takes the standard library from a shared one has no such import.
    return is_rust && imports("pthread_key_create") &&
           std::ranges::none_of(std::array{"calloc", "posix_memalign", "mallocx", "mi_free", "tc_free"},
                                imports);
}

void find_rust_allocator(const ModuleCode& module, Findings& findings) {
    std::array<const FunctionSymbol*, kRustShims.size()> shims{};
    for (size_t index = 0; index < shims.size(); ++index)
        shims[index] = find_rust_function(module, kRustShims[index].name);
    if (has_default_allocator(module, shims[1])) return;
    const FunctionSymbol* dealloc = shims[1] != nullptr ? shims[1] : find_dealloc_method(module);
    if (dealloc == nullptr) {
        if (!findings.allocators.empty() || !has_own_rust_allocator(module)) return;
        if (!module.is_stripped()) {
            if (!module.imports("malloc"))
                findings.caveats.push_back(inlined_rust_caveat(module, "its callers"));
            return;
        }
        return findings.caveats.push_back({fmt::format(
            "{} has a global allocator of its own and is stripped, so its blocks cannot be seen, unless they "
            "come from malloc. Record a build that has its symbol table, or install its debug file.",
            module.path())});
    }
    RustInspector inspector(module, findings);
    if (inspector.explore(*dealloc)) return;
    if (shims[0] == nullptr || shims[1] == nullptr)
        return findings.caveats.push_back(inlined_rust_caveat(module, "its callers"));

    FoundAllocator found{"Rust's global allocator"};
    for (size_t index = 0; index < shims.size(); ++index) {
        if (shims[index] == nullptr) continue;
        inspector.explore(*shims[index]);
        const FoundAllocator::Function function =
            inspector.innermost(*shims[index], kRustShims[index].signature);
        const auto is_same = [&](const FoundAllocator::Function& other) {
            return other.symbol.address == function.symbol.address;
        };
        if (std::ranges::none_of(found.functions, is_same)) found.functions.push_back(function);
    }
    for (const FoundAllocator::Function& function : found.functions) {
        if (const FunctionSymbol* copy = inspector.find_inlined_copy(function.symbol, found)) {
            findings.caveats.push_back(
                inlined_rust_caveat(module, "functions such as " + symbols::demangle(copy->name)));
            break;
        }
    }
    findings.allocators.push_back(std::move(found));
}

}  // namespace memreel::collector
