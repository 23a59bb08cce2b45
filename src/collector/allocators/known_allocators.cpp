#include "collector/allocators/known_allocators.hpp"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "ring/extension_list.hpp"
#include "ring/static_note.hpp"

namespace memreel::collector {
namespace {

using ring::Effect;
using ring::Extension;

constexpr auto kStandardFunctions = std::to_array<Extension>({
    {Effect::kAllocate, "s", "malloc valloc pvalloc "},
    {Effect::kAllocate, "ss", "calloc "},
    {Effect::kAllocate, "-s", "memalign aligned_alloc "},
    {Effect::kAllocateOut, "--s", "posix_memalign "},
    {Effect::kReallocate, "ps", "realloc "},
    {Effect::kReallocate, "pss", "reallocarray "},
    {Effect::kFree, "p", "free cfree free_sized free_aligned_sized sdallocx "},
});

// These count only beside a malloc. Elsewhere they call the one that is hooked already.
constexpr auto kMallocCompanions = std::to_array<Extension>({
    {Effect::kAllocate, "s",
     "_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t _ZnwmSt11align_val_t _ZnamSt11align_val_t "
     "_ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t __size_returning_new "
     "__size_returning_new_aligned tcmalloc_size_returning_operator_new __libc_malloc __libc_valloc "
     "__libc_pvalloc "},
    {Effect::kAllocate, "ss", "__libc_calloc "},
    {Effect::kAllocate, "-s", "__libc_memalign "},
    {Effect::kReallocate, "ps", "__libc_realloc "},
    {Effect::kCopyText, "", "strdup strndup "},
    {Effect::kFree, "p",
     "_ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t _ZdlPvSt11align_val_t "
     "_ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t "
     "_ZdlPvSt11align_val_tRKSt9nothrow_t "
     "_ZdaPvSt11align_val_tRKSt9nothrow_t __libc_free __libc_cfree "},
});

constexpr auto kTbbFunctions = std::to_array<Extension>({
    {Effect::kAllocate, "s", "scalable_malloc scalable_aligned_malloc "},
    {Effect::kAllocate, "ss", "scalable_calloc "},
    {Effect::kAllocateOut, "--s", "scalable_posix_memalign "},
    {Effect::kReallocate, "ps",
     "scalable_realloc scalable_aligned_realloc __TBB_malloc_safer_realloc "
     "__TBB_malloc_safer_aligned_realloc "},
    {Effect::kFree, "p", "scalable_free scalable_aligned_free __TBB_malloc_safer_free "},
});

// Each list of names is separated by spaces. The linker drops what a program does not call, so there are
// several.
struct AllocatorFamily {
    std::string_view name;
    std::string_view markers;  // what comes before one of these in a function's name may be the prefix
    std::string_view proofs;   // it is, if the name of another function ends in one of these
    std::span<const Extension> functions;
    std::string_view stem;  // that those of `functions` have in their names which are this allocator's
    bool prefixes_standard_names;
    std::string_view mappers;  // the ends of the names of functions that get its memory from the kernel
    std::string_view message;  // a short text with "malloc" in it that every build has
};

constexpr std::array<AllocatorFamily, 4> kAllocatorFamilies = {{
    {"jemalloc", "mallocx sdallocx rallocx mallctl malloc_usable_size",
     "jemalloc_constructor jemalloc_prefork mallctl", ring::kExtensionGroups, "allocx", true,
     "pages_map extent_alloc_dss", "<jemalloc>: "},
    {"tcmalloc", "tc_malloc tc_new", "tc_version tc_malloc_size tc_set_new_mode TCMalloc_SystemAllocmPmm",
     ring::kExtensionGroups, "tc_", false, "TCMalloc_SystemAllocmPmm", "src/tcmalloc.cc"},
    {"mimalloc", "mi_free mi_malloc", "_mi_malloc_generic mi_option_get mi_process_init",
     ring::kExtensionGroups, "mi_", false,
     "_mi_prim_alloc _mi_os_alloc _mi_os_alloc_aligned mi_reserve_os_memory_ex", "mimalloc: error: "},
    {"TBB's allocator", "scalable_malloc scalable_aligned_malloc",
     "scalable_allocation_mode scalable_msize doInitializationEv", kTbbFunctions, "", false,
     "MapMemorym8PageType", ""},
}};

// The parts of a module's constants in which a family's message can be. LLVM has 40 MB of them, and one pass
// over those takes a fifth of the time of a search for each message.
std::string texts_about_malloc(std::string_view constants) {
    constexpr size_t kMargin = 24;
    std::string texts;
    for (size_t at = 0; (at = constants.find("malloc", at)) != std::string_view::npos; ++at)
        texts += constants.substr(at - std::min(at, kMargin), 2 * kMargin);
    return texts;
}

std::vector<std::string> words_in(std::string_view list) {
    return absl::StrSplit(std::string(list), ' ', absl::SkipEmpty());
}

std::vector<const FunctionSymbol*> functions_ending_in(const std::vector<FunctionSymbol>& functions,
                                                       std::string_view endings) {
    const std::vector<std::string> words = words_in(endings);
    std::vector<const FunctionSymbol*> found;
    for (const FunctionSymbol& function : functions) {
        // The last letter rules out nearly all.
        const auto is_ending = [&](std::string_view word) {
            return function.name.ends_with(word.back()) && function.name.ends_with(word);
        };
        if (std::ranges::any_of(words, is_ending)) found.push_back(&function);
    }
    return found;
}

class AllocatorBuilder {
public:
    // A malloc of the program's own may be so simple that its callers keep values in registers across it.
    AllocatorBuilder(const ModuleCode& module, std::string_view name)
        : module_(module), found_{std::string(name)}, is_called_by_abi_(name != kOwnMallocName) {}

    void add(std::span<const Extension> groups, std::string_view prefix, std::string_view stem = {}) {
        for (const Extension& group : groups) {
            for (const std::string_view name : words_in(group.name)) {
                const FunctionSymbol* function = name.find(stem) != name.npos
                                                     ? module_.function(std::string(prefix).append(name))
                                                     : nullptr;
                if (function == nullptr) continue;
                const bool is_new = name.starts_with("_Zn") || name.find("_new") != name.npos;
                add(*function, {.signature = ring::Signature::of(group.effect, group.parameters),
                                .may_throw = is_new && group.effect == Effect::kAllocate,
                                .is_called_by_abi = is_called_by_abi_});
            }
        }
    }

    // One function may have several names. tcmalloc's malloc is also its operator new.
    void add(const FunctionSymbol& function, const ring::PatchedFunction& hook) {
        const auto same =
            std::ranges::find(found_.functions, function.address,
                              [](const FoundAllocator::Function& other) { return other.symbol.address; });
        if (same == found_.functions.end()) return found_.functions.push_back({function, hook});
        same->hook.may_throw = same->hook.may_throw || hook.may_throw;
    }

    bool can_free() const {
        return std::ranges::any_of(found_.functions, [](const FoundAllocator::Function& function) {
            return function.hook.signature.effect == Effect::kFree;
        });
    }
    FoundAllocator take() { return std::move(found_); }

private:
    const ModuleCode& module_;
    FoundAllocator found_;
    bool is_called_by_abi_;
};

// CPython has mimalloc compiled into its own allocator, where the calls of it are inlined.
bool is_python(const ModuleCode& module) {
    return !functions_ending_in(module.plain_functions(), "PyMem_SetAllocator").empty();
}

void find_family(const ModuleCode& module, const AllocatorFamily& family, Findings& findings) {
    std::set<std::string_view> prefixes;
    for (const FunctionSymbol* function : functions_ending_in(module.plain_functions(), family.markers)) {
        for (const std::string_view marker : words_in(family.markers)) {
            if (function->name.ends_with(marker))
                prefixes.insert(function->name.substr(0, function->name.size() - marker.size()));
        }
    }
    if (prefixes.empty() || (family.name == "mimalloc" && is_python(module)) ||
        functions_ending_in(module.functions(), family.proofs).empty())
        return;
    AllocatorBuilder builder(module, family.name);
    for (const std::string_view prefix : prefixes) {
        // A wrapper of the program's may end like a marker too, but it has no such set of companions.
        AllocatorBuilder trial(module, family.name);
        trial.add(family.functions, prefix, family.stem);
        if (family.prefixes_standard_names && !prefix.empty()) trial.add(kStandardFunctions, prefix);
        if (!trial.can_free()) continue;
        for (const FoundAllocator::Function& function : trial.take().functions)
            builder.add(function.symbol, function.hook);
    }
    for (const FunctionSymbol* mapper : functions_ending_in(module.functions(), family.mappers))
        builder.add(*mapper, {.signature = {Effect::kMapMemory}, .may_have_stack_arguments = true});
    findings.allocators.push_back(builder.take());
}

// A static program has libc's allocator in it. The recorder's wrappers stand for that.
bool is_libcs_malloc(const ModuleCode& module, const FunctionSymbol& malloc) {
    const FunctionSymbol* musls = module.function("default_malloc");
    return module.function("_int_malloc") != nullptr ||
           (musls != nullptr && musls->address == malloc.address);
}

bool has_recorder_linked_in(const ModuleCode& module) {
    return module.binary().section(ring::kStaticNoteSection) != nullptr;
}

}  // namespace

void find_known_allocators(const ModuleCode& module, bool is_executable, Findings& findings) {
    for (const AllocatorFamily& family : kAllocatorFamilies) find_family(module, family, findings);
    const auto is_named_malloc = [](const FunctionSymbol& function) { return function.name == "malloc"; };
    const auto malloc = std::ranges::find_if(module.plain_functions(), is_named_malloc);
    if (malloc == module.plain_functions().end() || module.function("free") == nullptr) return;
    if (has_recorder_linked_in(module) && is_libcs_malloc(module, *malloc)) return;
    // A library that only exports a malloc is a wrapper behind the preloaded hooks, or is never called.
    const bool has_family = !findings.allocators.empty();
    if (!is_executable && malloc->is_exported && !has_family) return;

    // Where jemalloc has a prefix, a malloc beside it is the program's wrapper. Either way the two are one.
    AllocatorBuilder builder(module, has_family ? findings.allocators.back().name : kOwnMallocName);
    if (has_family) {
        for (const FoundAllocator::Function& function : findings.allocators.back().functions)
            builder.add(function.symbol, function.hook);
        findings.allocators.pop_back();
    }
    builder.add(kStandardFunctions, "");
    builder.add(kMallocCompanions, "");
    findings.allocators.push_back(builder.take());
    for (FoundAllocator::Function& function : findings.allocators.back().functions)
        function.hook.may_wrap_malloc = true;
    if (!module.is_stripped() || has_family) return;
    findings.caveats.push_back(
        {fmt::format(
             "{} has a malloc of its own and is stripped. Only the functions that it exports are hooked, so "
             "blocks that it allocates or frees through others are missed, or count as anomalies.",
             module.path()),
         CaveatKind::kOther});
}

bool may_hide_allocator(const ModuleCode& module) {
    return module.is_stripped() && (module.imports("madvise") || has_recorder_linked_in(module));
}

std::vector<AllocatorCaveat> find_stripped_allocators(const ModuleCode& module,
                                                      const std::vector<std::string>& found) {
    const std::string texts = texts_about_malloc(module.section_bytes(".rodata"));
    std::vector<AllocatorCaveat> caveats;
    for (const AllocatorFamily& family : kAllocatorFamilies) {
        const auto is_found = [&](const std::string& name) {
            return name == family.name || name == kOwnMallocName;
        };
        if (family.message.empty() || std::ranges::any_of(found, is_found) ||
            texts.find(family.message) == std::string::npos || is_python(module))
            continue;
        AllocatorCaveat caveat{fmt::format(
            "{} has {} built in and is stripped, so that allocator's blocks cannot be seen. Record "
            "a build that has its symbol table, or install its debug file.",
            module.path(), family.name)};
        if (module.file_name().starts_with("libarrow.")) {
            caveat.text += " With ARROW_DEFAULT_MEMORY_POOL=system it uses malloc instead.";
            caveat.unless_variable = "ARROW_DEFAULT_MEMORY_POOL";
            caveat.unless_value = "system";
        }
        caveats.push_back(std::move(caveat));
    }
    return caveats;
}

void find_block_caches(const ModuleCode& module, Findings& findings) {
    const auto say = [&](std::string_view cache, const std::string& variable, const std::string& value,
                         const std::string& needed) {
        findings.caveats.push_back(
            {fmt::format("{} keeps freed blocks and uses them again, so they stay with the site that "
                         "first needed the memory. Record with {}={} to turn that off.",
                         cache, variable, value),
             CaveatKind::kOther, variable, needed});
    };
    constexpr uint32_t kGlibWithoutSlices = 76;
    if (module.file_name().starts_with("libglib-2.0.")) {
        uint32_t version = 0;
        const std::span<const uint8_t> bytes = module.variable("glib_minor_version");
        if (bytes.size() == sizeof version) std::memcpy(&version, bytes.data(), sizeof version);
        if (version < kGlibWithoutSlices)
            say("GLib's slice allocator", "G_SLICE", "always-malloc", "always-malloc");
    }
    if (module.imports("_ZN9__gnu_cxx17__pool_alloc_base9_M_refillEm"))
        say("libstdc++'s __pool_alloc", "GLIBCXX_FORCE_NEW", "1", "");
    if (!functions_ending_in(module.plain_functions(), "zend_mm_startup").empty())
        say("PHP's memory manager", "USE_ZEND_ALLOC", "0", "0");
}

}  // namespace memreel::collector
