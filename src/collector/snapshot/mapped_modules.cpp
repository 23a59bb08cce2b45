#include "collector/snapshot/mapped_modules.hpp"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/strip.h>
#include <elf.h>

#include <algorithm>
#include <cstring>

#include "collector/machine.hpp"

namespace memreel::collector {
namespace {

// The first page of a module has its headers and, with any usual linker, its build id.
class FirstPage {
public:
    FirstPage(const ProcessMemory& memory, uint64_t address)
        : memory_(memory), address_(address), size_(memory.read(address, bytes_.data(), bytes_.size())) {}

    template <class Value>
    Value get(uint64_t offset) const {
        if (offset > size_ || sizeof(Value) > size_ - offset)
            return memory_.read<Value>(address_ + offset).value_or(Value{});
        Value value;
        std::memcpy(&value, &bytes_[offset], sizeof value);
        return value;
    }

private:
    const ProcessMemory& memory_;
    uint64_t address_;
    std::array<char, kMinPageSize> bytes_;
    size_t size_;
};

std::string build_id_in(const FirstPage& page, Range notes) {
    constexpr size_t kMaxBytes = 64;
    const auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
    notes.end = std::min(notes.end, notes.begin + kMinPageSize);
    while (notes.begin + sizeof(Elf64_Nhdr) <= notes.end) {
        const auto note = page.get<Elf64_Nhdr>(notes.begin);
        const uint64_t name = notes.begin + sizeof note;
        const uint64_t value = name + padded(note.n_namesz);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= kMaxBytes &&
            page.get<std::array<char, 4>>(name) == std::to_array("GNU")) {
            return {page.get<std::array<char, kMaxBytes>>(value).data(), note.n_descsz};
        }
        notes.begin = value + padded(note.n_descsz);
    }
    return {};
}

std::optional<MappedModule> read_module(const ProcessMemory& memory, const ScannedMapping& first) {
    const FirstPage page(memory, first.range.begin);
    const auto header = page.get<Elf64_Ehdr>(0);
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
    std::vector<Elf64_Phdr> segments(header.e_phnum);
    for (size_t index = 0; index < segments.size(); ++index)
        segments[index] = page.get<Elf64_Phdr>(header.e_phoff + index * sizeof(Elf64_Phdr));
    const auto lowest = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
    if (lowest == segments.end()) return std::nullopt;

    MappedModule module{{std::string(absl::StripSuffix(first.name, " (deleted)"))},
                        first.range.begin - (lowest->p_vaddr & -page_size()),
                        first.range};
    for (const Elf64_Phdr& segment : segments) {
        const Range range = Range::sized(module.bias + segment.p_vaddr, segment.p_memsz);
        if (segment.p_type == PT_NOTE && module.build_id.empty()) {
            module.build_id = build_id_in(page, Range::sized(range.begin - first.range.begin, range.size()));
        } else if (segment.p_type == PT_TLS) {
            const uint64_t alignment = std::max<uint64_t>(segment.p_align, 1);
            module.storage = {(segment.p_memsz + alignment - 1) / alignment * alignment, alignment};
        } else if (segment.p_type == PT_LOAD) {
            // A program may also map a library just to read it.
            const ScannedMapping* mapping = memory.mapping_at(range.begin);
            if ((segment.p_flags & PF_X) != 0 && (mapping == nullptr || !mapping->executable))
                return std::nullopt;
            if ((segment.p_flags & PF_W) != 0) module.data.push_back(range);
            module.extent.end = std::max(module.extent.end, range.end);
        }
    }
    return module;
}

}  // namespace

std::vector<MappedModule> find_mapped_modules(const ProcessMemory& memory, const std::string& executable) {
    absl::flat_hash_set<std::string_view> with_code;
    for (const ScannedMapping& mapping : memory.mappings()) {
        if (mapping.executable && mapping.is_file()) with_code.insert(mapping.name);
    }
    std::vector<MappedModule> modules;
    for (const ScannedMapping& mapping : memory.mappings()) {
        // Some linkers put several segments in the file's first page.
        const bool is_inside_last = !modules.empty() && mapping.range.begin < modules.back().extent.end;
        if (is_inside_last && mapping.name.starts_with(modules.back().path)) continue;
        if (mapping.file_offset != 0 || !with_code.contains(mapping.name)) continue;
        if (std::optional<MappedModule> module = read_module(memory, mapping)) {
            // The kernel leaves a gap between the segments of an older loader, and small libraries land in
            // it.
            if (is_inside_last) modules.back().extent.end = mapping.range.begin;
            module->is_executable = module->path == executable;
            modules.push_back(std::move(*module));
        }
    }
    return modules;
}

const MappedModule* module_at(std::span<const MappedModule> modules, uint64_t address) {
    const auto found = std::ranges::upper_bound(modules, address, {},
                                                [](const MappedModule& module) { return module.extent.end; });
    return found != modules.end() && found->extent.begin <= address ? &*found : nullptr;
}

}  // namespace memreel::collector
