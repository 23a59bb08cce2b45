#include "recorder/hooks/extension_hooks.hpp"

#include <optional>
#include <tuple>
#include <utility>

#include "recorder/hooks/blocks.hpp"
#include "recorder/hooks/extension_list.hpp"
#include "recorder/linking/mapped_elf.hpp"

namespace memreel::recorder {
namespace {

// All their parameters are integers or pointers, and so lie in these registers.
using Function = Word(Word, Word, Word, Word, Word, Word);
using Arguments = std::array<Word, 6>;

constinit std::array<Function*, kExtensions.size()> real_functions{};
constinit std::array<std::optional<MappedElf>, kAllocatorMarkers.size()> allocators;
constinit std::atomic<bool> warned_of_unnamed;

void* block_at(Word address) { return reinterpret_cast<void*>(address); }

// Allocations are recorded after the real call rather than around it, as that may throw.
[[gnu::noinline]] Word serve(size_t index, const Caller& caller, const Arguments& arguments) {
    const Extension& extension = kExtensions[index];
    void* old = nullptr;
    size_t size = 1;
    for (size_t i = 0; i < extension.parameters.size(); ++i) {
        if (extension.parameters[i] == 'p') old = block_at(arguments[i]);
        if (extension.parameters[i] == 's' && __builtin_mul_overflow(size, arguments[i], &size))
            size = SIZE_MAX;
    }
    Word result = 0;
    const auto call = [&] { return block_at(result = std::apply(real_functions[index], arguments)); };
    void* block = nullptr;
    switch (extension.effect) {
        case Effect::kAllocate: block = call(); break;
        case Effect::kAllocateOut:
            call();
            if (static_cast<int>(result) == 0) block = *static_cast<void**>(block_at(arguments[0]));
            break;
        case Effect::kCopyText:
            if (block = call(); block != nullptr) size = std::strlen(static_cast<const char*>(block)) + 1;
            break;
        case Effect::kReallocate:
        case Effect::kResize:
            reallocate_block(caller, old, size, [&] {
                void* moved = call();
                return extension.effect == Effect::kReallocate ? moved : result >= size ? old : nullptr;
            });
            break;
        case Effect::kReplace:
        case Effect::kFree:
            before_free(caller, old);
            call();
            if (extension.effect == Effect::kReplace) block = block_at(result);
            break;
        case Effect::kFreeUnnamed:
            if (const ReentrancyGuard guard; guard && !warned_of_unnamed.exchange(true)) {
                guard->ring.write_with_text(
                    Kind::kCaveat, 0, {},
                    {"mi_heap_destroy frees blocks without naming them, so they stay live in the trace."});
            }
            call();
    }
    if (block != nullptr) allocate_block(caller, size, [=] { return block; });
    return result;
}

template <size_t Index>
Word hook(Word a, Word b, Word c, Word d, Word e, Word f) {
    return serve(Index, Caller::here(), {a, b, c, d, e, f});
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

// What the loader and dlsym find from now on.
bool redirect_symbols(const MappedElf& module) {
    bool all = true;
    for (size_t i = 0; i < kExtensions.size(); ++i) {
        const Elf64_Sym* symbol = module.symbol(kExtensions[i].name);
        if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
            !is_first_to_define(module, kExtensions[i].name))
            continue;
        real_functions[i] = reinterpret_cast<Function*>(module.bias() + symbol->st_value);
        all &= module.overwrite(&symbol->st_value, reinterpret_cast<Word>(kHooks[i]) - module.bias());
    }
    return all;
}

// What the loader has found already. An allocator's calls of itself are tied to the real functions, or a
// block would count twice.
bool redirect_calls(const MappedElf& module) {
    bool all = true;
    for (const auto& table : module.relocations()) {
        for (const Elf64_Rela& relocation : table) {
            const auto type = ELF64_R_TYPE(relocation.r_info);
            if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) continue;
            const auto* slot = reinterpret_cast<const Word*>(module.bias() + relocation.r_offset);
            if (!is_in_extended_allocator(*slot)) continue;
            const auto found = std::ranges::find(kExtensions, module.name_of(relocation), &Extension::name);
            const size_t index = found - kExtensions.begin();
            if (found == kExtensions.end() || real_functions[index] == nullptr) continue;
            const auto real = reinterpret_cast<Word>(real_functions[index]);
            if (module.contains(real)) {
                all &= *slot == real || type != R_X86_64_JUMP_SLOT || module.overwrite(slot, real);
            } else if (*slot == real) {
                all &= module.overwrite(slot, reinterpret_cast<Word>(kHooks[index]));
            }
        }
    }
    return all;
}

}  // namespace

bool hook_extensions() {
    static constinit std::atomic<bool> done;
    if (done.exchange(true)) return true;
    bool all = true;
    size_t count = 0;
    bool after_recorder = false;
    for_each_module([&](const MappedElf& module) {
        const auto has = [&](std::string_view name) { return module.symbol(name) != nullptr; };
        // Calls within the executable pass through no table, so only some of its blocks could be seen.
        if (after_recorder && std::ranges::any_of(kAllocatorMarkers, has)) {
            allocators[count++] = module;
            all &= redirect_symbols(module);
        }
        after_recorder |= module.identity() == _DYNAMIC;
        return count == allocators.size();
    });
    if (count == 0) return true;
    for_each_module([&](const MappedElf& module) { return all &= redirect_calls(module), false; });
    return all;
}

bool is_in_extended_allocator(uint64_t address) {
    return std::ranges::any_of(allocators,
                               [&](const auto& module) { return module && module->contains(address); });
}

}  // namespace memreel::recorder
