#include "recorder/linking/modules.hpp"

#include <algorithm>
#include <charconv>
#include <span>

#include "recorder/linking/linkage.hpp"
#include "recorder/python/interpreter.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/session/environment.hpp"

namespace memreel::recorder {
namespace {

using Segments = std::span<const Elf64_Phdr>;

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
    // After an attach the loader knows the recorder by a descriptor that is long closed.
    if (const char* own = SessionAddress::get().recorder; map.l_ld == _DYNAMIC && own != nullptr) return own;
    const char* name = name_of(map);
    if (name[0] == '/' || first == segments.end()) return name;
    constexpr std::string_view kFolder = "/proc/self/map_files/";
    std::array<char, 64> link{};
    const uint64_t begin = map.l_addr + first->p_vaddr;
    char* end = std::to_chars(std::ranges::copy(kFolder, link.data()).out, &link[40],
                              ring::round_down_to_page(begin), 16)
                    .ptr;
    *end++ = '-';
    std::to_chars(end, &link.back(), ring::round_up_to_page(begin + first->p_filesz), 16);
    const long size = read_link(link.data(), buffer.data(), buffer.size());
    return size > 0 ? std::string_view(buffer.data(), size) : name;
}

}  // namespace

std::optional<ModuleLocation> Modules::find_known(uint64_t address) const {
    for (const Known& known : std::span(known_.data(), count_.load())) {
        const link_map* map = known.map;
        const Extent extent{known.begin, known.end};
        if (map != nullptr && extent.contains(address) && is_still_in_module(address, map, extent))
            return ModuleLocation{map, {}, extent, known.eh_frame_header};
    }
    return std::nullopt;
}

// The module is announced before it is listed, so that no thread can send a stack ahead of its module. Two
// threads may then both announce it, and the collector ignores the second.
void Modules::add(const ModuleLocation& module, RingWriter& ring) {
    const link_map& map = *module.map;
    std::array<char, 1024> buffer;
    ring.write_with_text(Kind::kModuleLoad, 0,
                         {map.l_addr, module.extent.begin, module.extent.end, is_executable(map)},
                         {build_id_of(module.segments, map.l_addr), path_of(map, module.segments, buffer)});
    if (const char* own = SessionAddress::get().recorder; linkage().is_static && is_executable(map) && own) {
        // The collector leaves out the frames in this part of the program, as it would those in the library.
        const Extent code = recorder_code();
        ring.write_with_text(Kind::kModuleLoad, 0, {0, code.begin, code.end, 0}, {"", own});
    }
    ring.wake_collector();

    const MutexLock lock(mutex_);
    size_t slot = 0;
    while (slot < count_ && known_[slot].map != nullptr) ++slot;
    if (slot == known_.size()) return;
    known_[slot].begin = module.extent.begin;
    known_[slot].end = module.extent.end;
    known_[slot].eh_frame_header = module.eh_frame_header;
    known_[slot].map = &map;
    count_ = std::max(count_.load(), slot + 1);
}

bool Modules::find_row(uint64_t return_address, CallFrameTable& table, RingWriter& ring) {
    // A call that never returns can be the last instruction of its function.
    const uint64_t address = return_address - 1;
    std::optional<ModuleLocation> module = find_known(address);
    if (!module) {
        module = find_module(address);
        if (!module) return false;
        add(*module, ring);
        python::examine_module(*module);
    }
    const auto bytes_at = [](uint64_t place) { return reinterpret_cast<const uint8_t*>(place); };
    return table.find(address, bytes_at(module->eh_frame_header), bytes_at(module->extent.begin),
                      bytes_at(module->extent.end));
}

bool Modules::sweep(RingWriter& ring) {
    bool any = false;
    for (Known& known : std::span(known_.data(), count_.load())) {
        const link_map* map = known.map;
        const uint64_t begin = known.begin;
        if (map == nullptr || is_still_in_module(begin, map, {begin, known.end})) continue;
        if (!known.map.compare_exchange_strong(map, nullptr)) continue;
        ring.write(Kind::kModuleUnload, 0, begin);
        any = true;
    }
    return any;
}

}  // namespace memreel::recorder
