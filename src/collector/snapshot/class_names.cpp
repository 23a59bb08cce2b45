#include "collector/snapshot/class_names.hpp"

#include <absl/strings/strip.h>

#include "symbols/demangle.hpp"

// In the Itanium C++ ABI an object points just behind a header:
//
//   object --> [offset to top][type_info*] | function...
//                                 |
//                                 +--> [vtable of a class in __cxxabiv1][mangled name*]

namespace memreel::collector {
namespace {

constexpr size_t kMaxMangledTypeBytes = 2048;

struct VtableHeader {
    uint64_t offset_to_top;
    uint64_t type_info;
};
struct TypeInfo {
    uint64_t vtable;
    uint64_t name;
};

class TypeInfoReader {
public:
    TypeInfoReader(const ProcessMemory& memory, std::span<const MappedModule> modules)
        : memory_(memory), modules_(modules) {}

    template <class Value>
    std::optional<Value> read(uint64_t address) const {
        return module_at(modules_, address) != nullptr ? memory_.read<Value>(address) : std::nullopt;
    }

    // Only from a part of a binary that cannot be written, so the text is never the program's data.
    std::string name_in(const TypeInfo& type) const {
        const ScannedMapping* mapping = memory_.mapping_at(type.name);
        if (mapping == nullptr || mapping->writable || module_at(modules_, type.name) == nullptr) return {};
        return memory_.read_text(type.name, kMaxMangledTypeBytes);
    }

    bool is_type_info(const TypeInfo& type) const {
        const auto header = read<VtableHeader>(type.vtable - sizeof(VtableHeader));
        const auto own_type = header ? read<TypeInfo>(header->type_info) : std::nullopt;
        return own_type && name_in(*own_type).starts_with("N10__cxxabiv1");
    }

private:
    const ProcessMemory& memory_;
    std::span<const MappedModule> modules_;
};

}  // namespace

std::optional<std::string> class_of_vtable(const ProcessMemory& memory, std::span<const MappedModule> modules,
                                           uint64_t word) {
    const TypeInfoReader reader(memory, modules);
    const auto header = reader.read<VtableHeader>(word - sizeof(VtableHeader));
    if (!header || header->offset_to_top != 0) return std::nullopt;
    if (header->type_info == 0) return "";
    const auto type = reader.read<TypeInfo>(header->type_info);
    if (!type) return std::nullopt;
    if (!reader.is_type_info(*type)) return "";
    // A star marks a class that is local to its file.
    const std::string name = reader.name_in(*type);
    return class_of_vtable_symbol("_ZTV" + std::string(absl::StripPrefix(name, "*")));
}

std::string class_of_vtable_symbol(std::string_view linkage_name) {
    constexpr std::string_view kPrefix = "vtable for ";
    if (!linkage_name.starts_with("_ZTV")) return {};
    const std::string name = symbols::demangle(symbols::without_clone_suffix(linkage_name));
    return name.starts_with(kPrefix) ? name.substr(kPrefix.size()) : "";
}

}  // namespace memreel::collector
