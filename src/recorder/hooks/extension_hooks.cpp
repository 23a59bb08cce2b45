#include "recorder/hooks/extension_hooks.hpp"

#include <optional>
#include <tuple>
#include <utility>

#include "recorder/hooks/allocator_call.hpp"
#include "recorder/linking/binding.hpp"
#include "recorder/linking/linkage.hpp"
#include "ring/extension_list.hpp"

namespace memreel::recorder {
namespace {

// All their parameters are integers or pointers, and there are at most six, so this type can stand for any.
using Function = Word(Word, Word, Word, Word, Word, Word);
using ring::kAllocatorMarkers;
using ring::kExtensions;

constinit std::array<Binding, kExtensions.size()> bindings{};
constinit std::array<std::optional<MappedElf>, kAllocatorMarkers.size()> allocators;

[[gnu::noinline]] Word serve(size_t index, const ring::Signature& signature, const Caller& caller,
                             const Arguments& arguments) {
    on_entering_hook();
    Word result = 0;
    auto* real = reinterpret_cast<Function*>(bindings[index].real);
    record_allocator_call(signature, caller, arguments, Unwinding::kLeaksGuard,
                          [&] { return result = std::apply(real, arguments); });
    return result;
}

template <size_t Index>
Word hook(Word a, Word b, Word c, Word d, Word e, Word f) {
    static constexpr auto kSignature =
        ring::Signature::of(kExtensions[Index].effect, kExtensions[Index].parameters);
    return serve(Index, kSignature, Caller::here(), {a, b, c, d, e, f});
}

constexpr auto kHooks = []<size_t... Index>(std::index_sequence<Index...>) {
    return std::array<Function*, sizeof...(Index)>{hook<Index>...};
}
(std::make_index_sequence<kExtensions.size()>());

bool is_first_to_define(const MappedElf& module, std::string_view name) {
    bool first = false;
    for_each_module([&](const MappedElf& other) {
        first = other.identity() == module.identity();
        return first || other.symbol(name) != nullptr;
    });
    return first;
}

bool redirect_extensions(const MappedElf& module) {
    bool all = true;
    for (size_t i = 0; i < kExtensions.size(); ++i) {
        const Elf64_Sym* symbol = module.symbol(kExtensions[i].name);
        if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
            !is_first_to_define(module, kExtensions[i].name))
            continue;
        bindings[i] = {kExtensions[i].name, reinterpret_cast<Word>(kHooks[i])};
        all &= redirect_symbol(module, bindings[i]);
    }
    return redirect_calls(module, bindings) && all;
}

}  // namespace

bool hook_extensions() {
    static constinit std::atomic<bool> done;
    if (done.exchange(true) || was_loaded_late()) return true;
    bool all = true;
    size_t count = 0;
    bool after_recorder = false;
    for_each_module([&](const MappedElf& module) {
        const auto has = [&](std::string_view name) { return module.symbol(name) != nullptr; };
        // An allocator that is linked into the executable is patched instead, as the calls within it pass
        // through no table.
        if (after_recorder && std::ranges::any_of(kAllocatorMarkers, has)) {
            allocators[count++] = module;
            all &= redirect_extensions(module);
        }
        after_recorder |= module.identity() == _DYNAMIC;
        return count == allocators.size();
    });
    return all;
}

void list_extension_hooks() {
    size_t count = 0;
    bool is_library = false;
    for_each_module([&](const MappedElf& module) {
        const auto has = [&](std::string_view name) { return module.symbol(name) != nullptr; };
        if (std::exchange(is_library, true) && std::ranges::any_of(kAllocatorMarkers, has)) {
            allocators[count++] = module;
            for (size_t i = 0; i < kExtensions.size(); ++i) {
                const auto hook = reinterpret_cast<Word>(kHooks[i]);
                if (bindings[i].real == 0)
                    bindings[i] = {kExtensions[i].name, hook,
                                   add_allocator_hook(module, kExtensions[i].name, hook)};
            }
        }
        // What comes after the loader may be a plugin, which could be unloaded with its patches.
        return count == allocators.size() || module.bias() == module_list().r_ldbase;
    });
}

bool is_in_extended_allocator(uint64_t address) {
    return std::ranges::any_of(allocators,
                               [&](const auto& module) { return module && module->contains(address); });
}

}  // namespace memreel::recorder
