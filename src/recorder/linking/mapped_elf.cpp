#include "recorder/linking/mapped_elf.hpp"

#include "recorder/system.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::recorder {
namespace {

// The loader relocates most of these entries in place, but none in a read-only section such as the vDSO's.
template <class T>
void point(const T*& pointer, const Elf64_Dyn& entry, uint64_t bias) {
    pointer = reinterpret_cast<const T*>(entry.d_un.d_ptr + (entry.d_un.d_ptr < bias ? bias : 0));
}

}  // namespace

MappedElf::MappedElf(const dl_phdr_info& module)
    : bias_(module.dlpi_addr), segments_(module.dlpi_phdr, module.dlpi_phnum) {
    for (const Elf64_Phdr& segment : segments_) {
        if (segment.p_type == PT_DYNAMIC) dynamic_ = reinterpret_cast<Elf64_Dyn*>(bias_ + segment.p_vaddr);
    }
    read_dynamic_section();
}

MappedElf::MappedElf(const link_map& module) : bias_(module.l_addr), dynamic_(module.l_ld) {
    read_dynamic_section();
}

void MappedElf::read_dynamic_section() {
    std::array<const Elf64_Rela*, 2> tables{};
    std::array<size_t, 2> bytes{};
    for (const Elf64_Dyn* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_SYMTAB) point(symbols_, *entry, bias_);
        if (entry->d_tag == DT_STRTAB) point(names_, *entry, bias_);
        if (entry->d_tag == DT_VERSYM) point(versions_, *entry, bias_);
        if (entry->d_tag == DT_VERDEF) point(version_definitions_, *entry, bias_);
        if (entry->d_tag == DT_GNU_HASH) point(gnu_hash_, *entry, bias_);
        if (entry->d_tag == DT_HASH) point(old_hash_, *entry, bias_);
        if (entry->d_tag == DT_JMPREL) point(tables[0], *entry, bias_);
        if (entry->d_tag == DT_RELA) point(tables[1], *entry, bias_);
        if (entry->d_tag == DT_PLTRELSZ) bytes[0] = entry->d_un.d_val;
        if (entry->d_tag == DT_RELASZ) bytes[1] = entry->d_un.d_val;
    }
    for (size_t i = 0; i < tables.size(); ++i) relocations_[i] = {tables[i], bytes[i] / sizeof(Elf64_Rela)};
}

const Elf64_Sym* MappedElf::symbol(std::string_view name) const {
    const Elf64_Sym* found = nullptr;
    const auto is_best = [&](uint32_t index) {
        const Match quality = match(index, name);
        if (quality != Match::kNone) found = &symbols_[index];
        return quality == Match::kDefault;
    };
    if (gnu_hash_ == nullptr) {
        for (uint32_t i = 0; old_hash_ != nullptr && i < old_hash_[1]; ++i) {
            if (is_best(i)) break;
        }
        return found;
    }
    uint32_t hash = 5381;
    for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
    const uint32_t bucket_count = gnu_hash_[0];
    const uint32_t first_hashed = gnu_hash_[1];
    const uint32_t* buckets = gnu_hash_ + 4 + 2 * size_t{gnu_hash_[2]};
    for (uint32_t i = bucket_count == 0 ? 0 : buckets[hash % bucket_count]; i != 0; ++i) {
        const uint32_t chained = buckets[bucket_count + i - first_hashed];
        if (((chained | 1) == (hash | 1) && is_best(i)) || (chained & 1) != 0) break;
    }
    return found;
}

// A symbol of a hidden version serves only references that ask for that version. A program's references to
// libc ask for glibc's versions, which is how libc_malloc_debug.so, whose symbols are all hidden, gets them.
MappedElf::Match MappedElf::match(uint32_t index, std::string_view name) const {
    constexpr uint16_t kHidden = 0x8000;
    const Elf64_Sym& symbol = symbols_[index];
    if (symbol.st_shndx == SHN_UNDEF || name != names_ + symbol.st_name) return Match::kNone;
    if (versions_ == nullptr || (versions_[index] & kHidden) == 0) return Match::kDefault;
    return is_glibc_version(versions_[index] - kHidden) ? Match::kHiddenVersion : Match::kNone;
}

bool MappedElf::is_glibc_version(uint16_t index) const {
    for (const char* at = version_definitions_; at != nullptr;) {
        const auto* version = reinterpret_cast<const Elf64_Verdef*>(at);
        const auto* name = reinterpret_cast<const Elf64_Verdaux*>(at + version->vd_aux);
        if (version->vd_ndx == index) return std::string_view(names_ + name->vda_name).starts_with("GLIBC_");
        at = version->vd_next != 0 ? at + version->vd_next : nullptr;
    }
    return false;
}

void* MappedElf::find(std::string_view name) const {
    const Elf64_Sym* found = symbol(name);
    if (found == nullptr) return nullptr;
    const uint64_t address = bias_ + found->st_value;
    if (ELF64_ST_TYPE(found->st_info) == STT_GNU_IFUNC) return resolve_indirect_function(address);
    return reinterpret_cast<void*>(address);
}

const Elf64_Phdr* MappedElf::segment_at(uint64_t address) const {
    for (const Elf64_Phdr& segment : segments_) {
        if (segment.p_type == PT_LOAD && address - bias_ - segment.p_vaddr < segment.p_memsz) return &segment;
    }
    return nullptr;
}

std::pair<uint64_t, uint64_t> MappedElf::code_around(uint64_t address) const {
    const Elf64_Phdr& segment = *segment_at(address);
    return {bias_ + segment.p_vaddr, bias_ + segment.p_vaddr + segment.p_memsz};
}

int MappedElf::protection_at(uint64_t address) const {
    for (const Elf64_Phdr& segment : segments_) {
        const uint64_t begin = bias_ + segment.p_vaddr;
        if (segment.p_type == PT_GNU_RELRO && address >= ring::round_down_to_page(begin) &&
            address < ring::round_down_to_page(begin + segment.p_memsz))
            return PROT_READ;
    }
    const uint32_t flags = segment_at(address)->p_flags;
    return PROT_READ | ((flags & PF_W) != 0 ? PROT_WRITE : 0) | ((flags & PF_X) != 0 ? PROT_EXEC : 0);
}

bool MappedElf::overwrite(const uint64_t* word, uint64_t value) const {
    const auto address = reinterpret_cast<uint64_t>(word);
    if (!contains(address) || address % sizeof value != 0) return false;
    const int protection = protection_at(address);
    // On AArch64, and with older linkers, the symbols share a segment with the code.
    if ((protection & PROT_EXEC) != 0 && may_not_write_code) return false;
    if (system_call(SYS_mprotect, ring::round_down_to_page(address), ring::page_bytes(),
                    protection | PROT_WRITE) != 0)
        return false;
    // Pairs with on_entering_hook().
    __atomic_store_n(reinterpret_cast<uint64_t*>(address), value, __ATOMIC_RELEASE);
    system_call(SYS_mprotect, ring::round_down_to_page(address), ring::page_bytes(), protection);
    return true;
}

}  // namespace memreel::recorder
