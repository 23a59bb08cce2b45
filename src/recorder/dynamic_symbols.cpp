#include "recorder/dynamic_symbols.hpp"

#include <link.h>

#include <string_view>

namespace memreel::recorder {
namespace {

class SymbolTable {
public:
    explicit SymbolTable(const dl_phdr_info& module) : bias_(module.dlpi_addr) {
        for (size_t i = 0; i < module.dlpi_phnum; ++i) {
            const Elf64_Phdr& segment = module.dlpi_phdr[i];
            if (segment.p_type == PT_DYNAMIC)
                dynamic_ = reinterpret_cast<Elf64_Dyn*>(bias_ + segment.p_vaddr);
        }
        for (const Elf64_Dyn* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
            if (entry->d_tag == DT_SYMTAB) point(symbols_, *entry);
            if (entry->d_tag == DT_STRTAB) point(names_, *entry);
            if (entry->d_tag == DT_VERSYM) point(versions_, *entry);
            if (entry->d_tag == DT_GNU_HASH) point(gnu_hash_, *entry);
            if (entry->d_tag == DT_HASH) point(old_hash_, *entry);
        }
    }

    const void* identity() const { return dynamic_; }

    void* find(std::string_view name) const {
        if (gnu_hash_ == nullptr) {
            for (uint32_t i = 0; old_hash_ != nullptr && i < old_hash_[1]; ++i) {
                if (void* address = defined(i, name)) return address;
            }
            return nullptr;
        }
        uint32_t hash = 5381;
        for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
        const uint32_t bucket_count = gnu_hash_[0];
        const uint32_t first_hashed = gnu_hash_[1];
        const uint32_t* buckets = gnu_hash_ + 4 + 2 * size_t{gnu_hash_[2]};
        for (uint32_t i = bucket_count == 0 ? 0 : buckets[hash % bucket_count]; i != 0; ++i) {
            const uint32_t chained = buckets[bucket_count + i - first_hashed];
            if (void* address = (chained | 1) == (hash | 1) ? defined(i, name) : nullptr) return address;
            if ((chained & 1) != 0) break;
        }
        return nullptr;
    }

private:
    // The loader relocates these entries in place, except in a read-only section such as the vDSO's.
    template <class T>
    void point(const T*& pointer, const Elf64_Dyn& entry) const {
        pointer = reinterpret_cast<const T*>(entry.d_un.d_ptr + (entry.d_un.d_ptr < bias_ ? bias_ : 0));
    }

    void* defined(uint32_t index, std::string_view name) const {
        const Elf64_Sym& symbol = symbols_[index];
        const bool old_version = versions_ != nullptr && (versions_[index] & 0x8000) != 0;
        if (symbol.st_shndx == SHN_UNDEF || old_version || name != names_ + symbol.st_name) return nullptr;
        const uint64_t address = bias_ + symbol.st_value;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC) return reinterpret_cast<void* (*)()>(address)();
        return reinterpret_cast<void*>(address);
    }

    uint64_t bias_;
    const Elf64_Dyn* dynamic_ = nullptr;
    const Elf64_Sym* symbols_ = nullptr;
    const char* names_ = nullptr;
    const uint16_t* versions_ = nullptr;
    const uint32_t* gnu_hash_ = nullptr;
    const uint32_t* old_hash_ = nullptr;
};

// Until `visit` returns true.
template <class Visit>
void for_each_module(Visit visit) {
    dl_iterate_phdr(
        [](dl_phdr_info* module, size_t, void* context) -> int {
            return (*static_cast<Visit*>(context))(SymbolTable(*module));
        },
        &visit);
}

}  // namespace

Definition find_definition(const char* name, Among among) {
    Definition found;
    Among passing = Among::kBeforeRecorder;
    for_each_module([&](const SymbolTable& table) {
        if (table.identity() == _DYNAMIC) {
            passing = Among::kAfterRecorder;
            return among == Among::kBeforeRecorder;
        }
        if (void* address = passing == among ? table.find(name) : nullptr)
            found = {address, table.identity()};
        return found.address != nullptr;
    });
    return found;
}

bool module_defines(const void* module, const char* name) {
    bool defines = false;
    for_each_module([&](const SymbolTable& table) {
        if (table.identity() == module) defines = table.find(name) != nullptr;
        return table.identity() == module;
    });
    return defines;
}

}  // namespace memreel::recorder
