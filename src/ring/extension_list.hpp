#pragma once

// The functions that jemalloc, tcmalloc and mimalloc have beside the standard ones.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "ring/signature.hpp"

namespace memreel::ring {

struct Extension {
    Effect effect{};
    std::string_view parameters;  // see Signature::of
    std::string_view name;        // in kExtensionGroups, several, each followed by a space
};

// A module that has one of these is such an allocator.
inline constexpr std::array<std::string_view, 3> kAllocatorMarkers = {"mallocx", "tc_malloc", "mi_malloc"};

inline constexpr auto kExtensionGroups = std::to_array<Extension>({
    {Effect::kAllocate, "s",
     "mallocx tc_malloc tc_malloc_skip_new_handler tc_valloc tc_pvalloc tc_new tc_new_nothrow tc_new_aligned "
     "tc_new_aligned_nothrow tc_newarray tc_newarray_nothrow tc_newarray_aligned tc_newarray_aligned_nothrow "
     "mi_malloc mi_malloc_small mi_malloc_aligned mi_malloc_aligned_at mi_zalloc mi_zalloc_small "
     "mi_zalloc_aligned mi_zalloc_aligned_at mi_valloc mi_pvalloc mi_new mi_new_nothrow mi_new_aligned "
     "mi_new_aligned_nothrow mi_umalloc mi_umalloc_aligned mi_umalloc_small mi_uzalloc_aligned "
     "mi_uzalloc_small "},
    {Effect::kAllocate, "ss",
     "tc_calloc mi_calloc mi_calloc_aligned mi_calloc_aligned_at mi_mallocn mi_new_n mi_ucalloc "},
    {Effect::kAllocate, "-s",
     "tc_memalign mi_memalign mi_aligned_alloc mi_heap_malloc mi_heap_malloc_small mi_heap_malloc_aligned "
     "mi_heap_malloc_aligned_at mi_heap_zalloc mi_heap_zalloc_aligned mi_heap_zalloc_aligned_at "
     "mi_heap_alloc_new mi_heap_zalloc_small mi_theap_malloc mi_theap_malloc_small mi_theap_malloc_aligned "
     "mi_theap_zalloc mi_theap_zalloc_small mi_theap_zalloc_aligned "},
    {Effect::kAllocate, "-ss",
     "mi_heap_calloc mi_heap_calloc_aligned mi_heap_calloc_aligned_at mi_heap_mallocn mi_heap_alloc_new_n "
     "mi_theap_calloc "},
    {Effect::kAllocateOut, "--s", "tc_posix_memalign mi_posix_memalign "},
    {Effect::kCopyText, "", "strdup strndup mi_strdup mi_strndup mi_mbsdup mi_heap_strdup mi_heap_strndup "},
    {Effect::kCopyWideText, "", "mi_wcsdup "},
    {Effect::kCopyTextOut, "", "mi_dupenv_s "},
    {Effect::kResolvePath, "-p", "mi_realpath "},
    {Effect::kResolvePath, "--p", "mi_heap_realpath "},
    {Effect::kReallocate, "ps",
     "rallocx tc_realloc reallocf mi_realloc mi_reallocf mi_realloc_aligned mi_realloc_aligned_at "
     "mi_rezalloc mi_urealloc "
     "mi_rezalloc_aligned mi_rezalloc_aligned_at mi_expand mi__expand "},
    {Effect::kReallocate, "pss",
     "mi_reallocn mi_reallocarray mi_recalloc mi_recalloc_aligned mi_recalloc_aligned_at mi_aligned_recalloc "
     "mi_aligned_offset_recalloc "},
    {Effect::kReallocate, "-ps",
     "mi_heap_realloc mi_heap_reallocf mi_heap_realloc_aligned mi_heap_realloc_aligned_at mi_heap_rezalloc "
     "mi_heap_rezalloc_aligned mi_heap_rezalloc_aligned_at mi_theap_realloc mi_theap_rezalloc "},
    {Effect::kReallocate, "-pss",
     "mi_heap_reallocn mi_heap_recalloc mi_heap_recalloc_aligned mi_heap_recalloc_aligned_at "},
    {Effect::kReallocateOut, "-ss", "reallocarr mi_reallocarr "},
    {Effect::kReplace, "ps", "mi_new_realloc "},
    {Effect::kReplace, "pss", "mi_new_reallocn "},
    {Effect::kResize, "ps", "xallocx "},
    {Effect::kFree, "p",
     "dallocx sdallocx tc_free tc_free_sized tc_cfree tc_delete tc_delete_nothrow tc_delete_sized "
     "tc_delete_aligned tc_delete_aligned_nothrow tc_delete_sized_aligned tc_deletearray "
     "tc_deletearray_nothrow tc_free_aligned_sized "
     "tc_deletearray_sized tc_deletearray_aligned tc_deletearray_aligned_nothrow "
     "tc_deletearray_sized_aligned "
     "mi_free mi_free_size mi_free_aligned mi_free_size_aligned mi_cfree mi_free_small mi_ufree "},
    {Effect::kFreeUnnamed, "", "mi_heap_destroy "},
});

// One for each name.
inline constexpr auto kExtensions = [] {
    constexpr size_t kCount = [] {
        size_t count = 0;
        for (const Extension& group : kExtensionGroups) count += std::ranges::count(group.name, ' ');
        return count;
    }();
    std::array<Extension, kCount> all;
    Extension* next = all.data();
    for (auto [effect, parameters, names] : kExtensionGroups) {
        for (; !names.empty(); names.remove_prefix(names.find(' ') + 1))
            *next++ = {effect, parameters, names.substr(0, names.find(' '))};
    }
    return all;
}();

}  // namespace memreel::ring
