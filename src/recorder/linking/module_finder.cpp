#include "recorder/linking/module_finder.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "recorder/linking/linkage.hpp"
#include "recorder/safe_read.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::recorder {
namespace {

using Segments = std::span<const Elf64_Phdr>;

// Ends the search of a list that an unload has turned into a cycle.
constexpr size_t kMaxListedModules = 1 << 16;

// The most that page alignment puts between two segments.
uint64_t max_padding() { return 2 * ring::page_bytes(); }

bool is_elf(const Elf64_Ehdr& header) { return std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0; }

Segments segments_after(uint64_t start, const Elf64_Ehdr& header) {
    return {reinterpret_cast<const Elf64_Phdr*>(start + header.e_phoff), header.e_phnum};
}

// `read(segment, copy)` fetches a program header.
template <class Read>
ModuleLocation locate(const link_map* map, uint64_t bias, Segments segments, Read read) {
    ModuleLocation found{map, segments, {UINT64_MAX, 0}, 0};
    for (const Elf64_Phdr& original : segments) {
        Elf64_Phdr segment{};
        if (!read(original, segment)) break;
        const uint64_t begin = bias + segment.p_vaddr;
        if (segment.p_type == PT_GNU_EH_FRAME) found.eh_frame_header = begin;
        if (segment.p_type != PT_LOAD) continue;
        // A loader may have up to 2 MiB between its code and its data. The kernel, which maps the loader,
        // leaves that gap free, so other libraries come to lie in it.
        if (bias != 0 && bias == module_list().r_ldbase && found.extent.end != 0 &&
            begin - found.extent.end > max_padding())
            continue;
        found.extent = {std::min(found.extent.begin, begin),
                        std::max(found.extent.end, begin + segment.p_memsz)};
    }
    if (found.extent.end == 0) found.extent = {};
    return found;
}

// For a module that is certain to stay loaded meanwhile.
ModuleLocation locate(const link_map* map, uint64_t bias, Segments segments) {
    return locate(map, bias, segments, [](const Elf64_Phdr& segment, Elf64_Phdr& copy) {
        copy = segment;
        return true;
    });
}

Segments segments_of(const dl_find_object& object) {
    if (is_executable(*object.dlfo_link_map)) return linkage().executable_segments;
    // The loader reports a module with gaps segment by segment, and then only the bias finds its start.
    for (const uint64_t start :
         {reinterpret_cast<uint64_t>(object.dlfo_map_start), object.dlfo_link_map->l_addr}) {
        const auto* header = reinterpret_cast<const Elf64_Ehdr*>(start);
        if (!is_readable(start) || !is_elf(*header)) continue;
        const Segments segments = segments_after(start, *header);
        if (is_readable(reinterpret_cast<uint64_t>(segments.data() + segments.size()) - 8)) return segments;
    }
    return {};
}

}  // namespace

bool is_executable(const link_map& map) { return &map == module_list().r_map; }

const char* name_of(const link_map& map) { return is_executable(map) ? "" : map.l_name; }

std::optional<ModuleLocation> find_module(uint64_t address) {
    const auto find_object = linkage().find_object;
    if (find_object == nullptr) return search_module_list(address);
    dl_find_object object;
    if (find_object(reinterpret_cast<void*>(address), &object) != 0) return std::nullopt;
    const ModuleLocation found =
        locate(object.dlfo_link_map, object.dlfo_link_map->l_addr, segments_of(object));
    return found.extent.contains(address) ? std::optional(found) : std::nullopt;
}

// Follows the list that the loader keeps for debuggers. Another thread may be unloading a module, so the
// entries and the headers are only ever copied by the kernel. A library's first byte is its ELF header, and
// lies at its load bias. So the only library that can hold the address is the one with the nearest bias below
// it.
std::optional<ModuleLocation> search_module_list(uint64_t address) {
    const link_map* executable = module_list().r_map;
    if (const ModuleLocation found = locate(executable, executable->l_addr, linkage().executable_segments);
        found.extent.contains(address)) {
        return found;
    }
    const link_map* nearest = nullptr;
    uint64_t bias = 0;
    link_map entry{.l_next = executable->l_next};
    for (size_t count = 0; entry.l_next != nullptr && count < kMaxListedModules; ++count) {
        const link_map* map = entry.l_next;
        if (!read_safely(reinterpret_cast<uint64_t>(map), entry)) break;
        if (entry.l_addr > address || entry.l_addr <= bias) continue;
        nearest = map;
        bias = entry.l_addr;
    }
    Elf64_Ehdr header{};
    if (nearest == nullptr || !read_safely(bias, header) || !is_elf(header)) return std::nullopt;
    const ModuleLocation found =
        locate(nearest, bias, segments_after(bias, header), [](const Elf64_Phdr& segment, Elf64_Phdr& copy) {
            return read_safely(reinterpret_cast<uint64_t>(&segment), copy);
        });
    return found.extent.contains(address) ? std::optional(found) : std::nullopt;
}

bool is_still_in_module(uint64_t address, const link_map* map, Extent extent) {
    if (const auto find_object = linkage().find_object) {
        dl_find_object object;
        return find_object(reinterpret_cast<void*>(address), &object) == 0 && object.dlfo_link_map == map;
    }
    if (!c_library().has_separate_loader || is_executable(*map) || extent.begin == module_list().r_ldbase)
        return true;
    // The loader unmaps a module before it frees its entry.
    Elf64_Ehdr header{};
    link_map entry{};
    return read_safely(extent.begin, header) && is_elf(header) &&
           read_safely(reinterpret_cast<uint64_t>(map), entry) &&
           extent.contains(reinterpret_cast<uint64_t>(entry.l_ld));
}

Extent loader_extent() {
    // AT_BASE would be 0 when the loader is run as a command, with the program as its argument.
    const uint64_t base = module_list().r_ldbase;
    if (base == 0 || !c_library().has_separate_loader) return {};
    return locate(nullptr, base, segments_after(base, *reinterpret_cast<const Elf64_Ehdr*>(base))).extent;
}

}  // namespace memreel::recorder
