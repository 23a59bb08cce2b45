#include "store/sections/managed_section.hpp"

#include <algorithm>

#include "store/sections/column.hpp"

namespace memreel::store {

template <>
inline constexpr auto kLayout<ManagedAssembly> = std::tuple(&ManagedAssembly::module, &ManagedAssembly::name,
                                                            &ManagedAssembly::mvid,
                                                            &ManagedAssembly::is_dynamic);

template <>
inline constexpr auto kLayout<ManagedType> = std::tuple(&ManagedType::assembly, &ManagedType::name,
                                                        &ManagedType::full_name, &ManagedType::arguments,
                                                        &ManagedType::is_class);

template <>
inline constexpr auto kLayout<ManagedMethod> = std::tuple(&ManagedMethod::type, &ManagedMethod::token,
                                                          &ManagedMethod::parameters,
                                                          &ManagedMethod::arguments, &ManagedMethod::name,
                                                          &ManagedMethod::signature,
                                                          &ManagedMethod::full_name);

namespace {

enum class ManagedTable : uint8_t { kAssemblies, kTypes, kMethods };

}  // namespace

std::vector<std::string> ManagedEncoder::encode_new(const ManagedCode& code) {
    std::vector<std::string> parts;
    const auto encode = [&](ManagedTable table, const auto& entries, size_t& written) {
        for (; written < entries.size(); ++written) {
            if (parts.empty() || parts.back().size() >= kDefaultPartBytes) parts.emplace_back();
            parts.back() += to_bytes(table, entries[written]);
        }
    };
    encode(ManagedTable::kAssemblies, code.assemblies, assemblies_);
    encode(ManagedTable::kTypes, code.types, types_);
    encode(ManagedTable::kMethods, code.methods, methods_);
    return parts;
}

void read_managed_code(SectionReader<SectionKind::kManagedCode> reader, ManagedCode& code) {
    const auto is_defined = [&](TypeId type) { return index_of(type) < code.types.size(); };
    while (!reader.done()) {
        for (ColumnReader in(reader.read_part()); !in.done();) {
            const auto table = in.read<ManagedTable>();
            if (table == ManagedTable::kAssemblies) {
                code.assemblies.push_back(in.read<ManagedAssembly>());
            } else if (table == ManagedTable::kTypes) {
                auto type = in.read<ManagedType>();
                if (index_of(type.assembly) >= code.assemblies.size() ||
                    !std::ranges::all_of(type.arguments, is_defined))
                    ByteReader::malformed();
                code.types.push_back(std::move(type));
            } else if (table == ManagedTable::kMethods) {
                auto method = in.read<ManagedMethod>();
                if (!is_defined(method.type) || !std::ranges::all_of(method.arguments, is_defined))
                    ByteReader::malformed();
                code.methods.push_back(std::move(method));
            } else {
                ByteReader::malformed();
            }
        }
    }
}

}  // namespace memreel::store
