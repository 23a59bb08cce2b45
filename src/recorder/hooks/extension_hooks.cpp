#include "recorder/hooks/extension_hooks.hpp"

#include <optional>
#include <tuple>
#include <utility>

#include "recorder/hooks/blocks.hpp"
#include "recorder/hooks/extension_list.hpp"
#include "recorder/linking/binding.hpp"

namespace memreel::recorder {
namespace {

// All their parameters are integers or pointers, and there are at most six, so this type can stand for any.
using Function = Word(Word, Word, Word, Word, Word, Word);
using Arguments = std::array<Word, 6>;

constinit std::array<Binding, kExtensions.size()> bindings{};
constinit std::array<std::optional<MappedElf>, kAllocatorMarkers.size()> allocators;
constinit std::atomic<bool> warned_of_unnamed;

void* block_at(Word address) { return reinterpret_cast<void*>(address); }

// The bytes of a text, with its terminator.
template <class Letter>
size_t text_bytes(const void* text) {
    size_t count = 0;
    while (text != nullptr && static_cast<const Letter*>(text)[count++] != 0) {
    }
    return count * sizeof(Letter);
}

// Most allocations are recorded after the real call rather than around it, as that may throw.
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
    auto* real = reinterpret_cast<Function*>(bindings[index].real);
    const auto call = [&] { return block_at(result = std::apply(real, arguments)); };
    auto** out = static_cast<void**>(block_at(arguments[0]));
    void* block = nullptr;
    switch (extension.effect) {
        case Effect::kAllocate: block = call(); break;
        case Effect::kAllocateOut:
        case Effect::kCopyTextOut:
            call();
            if (static_cast<int>(result) == 0) block = *out;
            if (extension.effect == Effect::kCopyTextOut) size = text_bytes<char>(block);
            break;
        case Effect::kCopyText: size = text_bytes<char>(block = call()); break;
        case Effect::kCopyWideText: size = text_bytes<wchar_t>(block = call()); break;
        case Effect::kResolvePath: {
            // It has libc allocate a first copy, and frees that by a call that passes no hook.
            const ReentrancyGuard guard;
            void* path = guard ? guard.call_allocator(call) : call();
            if (old == nullptr) size = text_bytes<char>(block = path);
            break;
        }
        case Effect::kReallocateOut:
            reallocate_block(caller, out != nullptr ? *out : nullptr, size, [&] {
                call();
                return static_cast<int>(result) == 0 ? *out : nullptr;
            });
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
        // An allocator that is linked into the executable is left alone. The calls within it pass through no
        // table, so only some of its blocks could be seen.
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
        return count == allocators.size() || module.bias() == _r_debug.r_ldbase;
    });
}

bool is_in_extended_allocator(uint64_t address) {
    return std::ranges::any_of(allocators,
                               [&](const auto& module) { return module && module->contains(address); });
}

}  // namespace memreel::recorder
