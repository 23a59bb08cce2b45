// In place of linking/dynamic_linkage.cpp: a list of modules that has the executable and the vDSO.

#include "recorder/static/static_linkage.hpp"

#include <sys/auxv.h>

#include <algorithm>

#include "recorder/linking/first_stack.hpp"
#include "recorder/linking/linkage.hpp"

// The recorder has symbols of its own with these names. make_archive.sh takes the prefix off.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
extern MEMREEL_HIDDEN const Elf64_Ehdr memreel_outer___ehdr_start;
int memreel_outer_clock_gettime(clockid_t clock, timespec* time);
}
// NOLINTEND(readability-identifier-naming)

namespace memreel::recorder {
namespace {

// It is empty, and gives each module an address that stands for it.
constinit Elf64_Dyn no_dynamic_section{};
constinit char no_name = '\0';
constinit link_map executable_map{};
constinit link_map vdso_map{};
constinit r_debug static_modules{};

std::span<const Elf64_Phdr> segments_of_own_file() {
    const Elf64_Ehdr& header = memreel_outer___ehdr_start;
    return {reinterpret_cast<const Elf64_Phdr*>(reinterpret_cast<uint64_t>(&header) + header.e_phoff),
            header.e_phnum};
}

// The module has no segments, since the program's code must not pass for the allocator's or the recorder's.
int visit_only_module(int (*visit)(dl_phdr_info*, size_t, void*), void* context) {
    dl_phdr_info module{.dlpi_name = &no_name, .dlpi_adds = 2};
    return visit(&module, sizeof module, context);
}

Linkage describe_static_program() {
    const std::span<const Elf64_Phdr> segments = segments_of_own_file();
    const auto first = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
    executable_map = {.l_addr = reinterpret_cast<uint64_t>(&memreel_outer___ehdr_start) - first->p_vaddr,
                      .l_name = &no_name,
                      .l_ld = &no_dynamic_section,
                      .l_next = &vdso_map};
    vdso_map = {.l_addr = getauxval(AT_SYSINFO_EHDR),
                .l_name = const_cast<char*>("linux-vdso.so.1"),
                .l_prev = &executable_map};
    static_modules.r_map = &executable_map;
    return {.libc = &__libc_stack_end != nullptr ? &kGlibc : &kMusl,
            .is_static = true,
            .modules = &static_modules,
            .executable_segments = segments,
            .first_stack_pointer = find_first_stack_pointer(),
            .iterate = visit_only_module,
            .read_clock = memreel_outer_clock_gettime};
}

}  // namespace

bool is_in_static_program() {
    const std::span<const Elf64_Phdr> segments = segments_of_own_file();
    // A shared library names no loader either.
    return getauxval(AT_PHDR) == reinterpret_cast<uint64_t>(segments.data()) &&
           std::ranges::count(segments, Elf64_Word{PT_INTERP}, &Elf64_Phdr::p_type) == 0;
}

const Linkage& linkage() {
    static const Linkage kLinkage = describe_static_program();
    return kLinkage;
}

}  // namespace memreel::recorder
