#pragma once

#include <link.h>

#include <array>
#include <span>
#include <string_view>
#include <utility>

namespace memreel::recorder {

// The dynamic symbols and relocations of a module, as they lie in memory.
class MappedElf {
public:
    explicit MappedElf(const dl_phdr_info& module);
    // Without the program headers, so contains() is always false and overwrite() fails.
    explicit MappedElf(const link_map& module);

    // Tells modules apart. The recorder's own is `_DYNAMIC`.
    const void* identity() const { return dynamic_; }
    uint64_t bias() const { return bias_; }

    // Null unless the module exports the name, in a way that a program's reference would be bound to.
    const Elf64_Sym* symbol(std::string_view name) const;
    void* find(std::string_view name) const;

    // The relocations of the PLT, and the others.
    const std::array<std::span<const Elf64_Rela>, 2>& relocations() const { return relocations_; }
    std::string_view name_of(const Elf64_Rela& relocation) const {
        return names_ + symbols_[ELF64_R_SYM(relocation.r_info)].st_name;
    }

    bool contains(uint64_t address) const { return segment_at(address) != nullptr; }
    // The beginning and end of the segment that holds this address, which the module must contain.
    std::pair<uint64_t, uint64_t> code_around(uint64_t address) const;
    // Changes a word of the module, even where that is read-only. False if the kernel refuses.
    bool overwrite(const uint64_t* word, uint64_t value) const;

private:
    enum class Match : uint8_t { kNone, kHiddenVersion, kDefault };

    void read_dynamic_section();
    Match match(uint32_t index, std::string_view name) const;
    bool is_glibc_version(uint16_t index) const;
    const Elf64_Phdr* segment_at(uint64_t address) const;
    int protection_at(uint64_t address) const;

    uint64_t bias_;
    std::span<const Elf64_Phdr> segments_;
    const Elf64_Dyn* dynamic_ = nullptr;
    const Elf64_Sym* symbols_ = nullptr;
    const char* names_ = nullptr;
    const uint16_t* versions_ = nullptr;
    const char* version_definitions_ = nullptr;
    const uint32_t* gnu_hash_ = nullptr;
    const uint32_t* old_hash_ = nullptr;
    std::array<std::span<const Elf64_Rela>, 2> relocations_;
};

// Visits the modules in load order, until `visit` returns true. It takes a lock of the loader; to find the
// module of an address without that, see module_finder.hpp.
template <class Visit>
void for_each_module(Visit visit) {
    dl_iterate_phdr([](dl_phdr_info* module, size_t,
                       void* context) -> int { return (*static_cast<Visit*>(context))(MappedElf(*module)); },
                    &visit);
}

}  // namespace memreel::recorder
