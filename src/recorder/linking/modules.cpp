#include "recorder/linking/modules.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <charconv>
#include <span>

namespace memreel::recorder {
namespace {

using Segments = std::span<const Elf64_Phdr>;

bool is_executable(const link_map& map) { return map.l_prev == nullptr && map.l_name[0] == '\0'; }

Segments segments_of(const link_map& map, const void* mapped_at) {
    if (is_executable(map))
        return {reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
    // The loader reports a module with gaps segment by segment, and then only the bias finds its start.
    for (const uint64_t start : {reinterpret_cast<uint64_t>(mapped_at), map.l_addr}) {
        const auto* header = reinterpret_cast<const Elf64_Ehdr*>(start);
        if (!is_readable(start) || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) continue;
        if (!is_readable(start + header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) - 8)) continue;
        return {reinterpret_cast<const Elf64_Phdr*>(start + header->e_phoff), header->e_phnum};
    }
    return {};
}

std::string_view build_id_of(Segments segments, uint64_t bias) {
    for (const Elf64_Phdr& segment : segments) {
        const auto* notes = reinterpret_cast<const uint8_t*>(bias + segment.p_vaddr);
        if (segment.p_type != PT_NOTE || !is_readable(reinterpret_cast<uint64_t>(notes))) continue;
        for (DwarfReader in(notes, notes + segment.p_filesz); in.remaining() != 0;) {
            const auto note = in.fixed<Elf64_Nhdr>();
            const uint8_t* name = in.skip((note.n_namesz + 3) & ~3U);
            const uint8_t* id = in.skip((note.n_descsz + 3) & ~3U);
            if (!in.failed() && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
                std::memcmp(name, "GNU", 4) == 0) {
                return {reinterpret_cast<const char*>(id), note.n_descsz};
            }
        }
    }
    return {};
}

// The loader keeps a relative path as it was given, but the program may have changed folder since.
std::string_view path_of(const link_map& map, Segments segments, std::span<char> buffer) {
    const auto first = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
    if (map.l_name[0] == '/' || first == segments.end()) return map.l_name;
    constexpr std::string_view kFolder = "/proc/self/map_files/";
    std::array<char, 64> link{};
    const uint64_t begin = map.l_addr + first->p_vaddr;
    char* end =
        std::to_chars(std::ranges::copy(kFolder, link.data()).out, &link[40], begin & ~0xfffUL, 16).ptr;
    *end++ = '-';
    std::to_chars(end, &link.back(), (begin + first->p_filesz + 0xfff) & ~0xfffUL, 16);
    const long size = system_call(SYS_readlink, link.data(), buffer.data(), buffer.size());
    return size > 0 ? std::string_view(buffer.data(), size) : map.l_name;
}

}  // namespace

Modules::Extent Modules::extent_of(const link_map& map, const void* mapped_at, RingWriter& ring) {
    for (const Known& known : std::span(known_.data(), count_.load())) {
        if (known.map == &map) return {known.begin, known.end};
    }
    Extent extent;
    const Segments segments = segments_of(map, mapped_at);
    for (const Elf64_Phdr& segment : segments) {
        if (segment.p_type != PT_LOAD) continue;
        extent.begin = std::min(extent.begin, map.l_addr + segment.p_vaddr);
        extent.end = std::max(extent.end, map.l_addr + segment.p_vaddr + segment.p_memsz);
    }
    if (extent.end == 0) return {0, 0};

    // Announced before it is listed, so no thread can send a stack ahead of its module. Twice does no harm.
    std::array<char, 1024> buffer;
    ring.write_with_text(Kind::kModuleLoad, 0, {map.l_addr, extent.begin, extent.end, is_executable(map)},
                         {build_id_of(segments, map.l_addr), path_of(map, segments, buffer)});
    ring.wake_collector();

    const Locked locked(lock_);
    size_t slot = 0;
    while (slot < count_ && known_[slot].map != nullptr) ++slot;
    if (slot == known_.size()) return extent;
    known_[slot].begin = extent.begin;
    known_[slot].end = extent.end;
    known_[slot].map = &map;
    count_ = std::max(count_.load(), slot + 1);
    return extent;
}

bool Modules::find_rules(uint64_t return_address, CallFrameTable& table, RingWriter& ring) {
    // A call that never returns can be the last instruction of its function.
    const uint64_t address = return_address - 1;
    dl_find_object object;
    if (_dl_find_object(reinterpret_cast<void*>(address), &object) != 0) return false;
    const Extent extent = extent_of(*object.dlfo_link_map, object.dlfo_map_start, ring);
    return table.find(address, static_cast<const uint8_t*>(object.dlfo_eh_frame),
                      reinterpret_cast<const uint8_t*>(extent.begin),
                      reinterpret_cast<const uint8_t*>(extent.end));
}

bool Modules::sweep(RingWriter& ring) {
    bool any = false;
    for (Known& known : std::span(known_.data(), count_.load())) {
        const link_map* map = known.map;
        const uint64_t begin = known.begin;
        dl_find_object object;
        if (map == nullptr) continue;
        if (_dl_find_object(reinterpret_cast<void*>(begin), &object) == 0 && object.dlfo_link_map == map)
            continue;
        if (!known.map.compare_exchange_strong(map, nullptr)) continue;
        ring.write(Kind::kModuleUnload, 0, begin);
        any = true;
    }
    return any;
}

}  // namespace memreel::recorder
