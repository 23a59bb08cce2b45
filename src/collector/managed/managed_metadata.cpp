#include "collector/managed/managed_metadata.hpp"

#include <absl/strings/ascii.h>

#include "ring/managed.hpp"

namespace memreel::collector {
namespace {

std::string take_text(const RecordView& record, size_t& field) {
    return record.take_text(field, ring::kMaxManagedTextBytes);
}

// A pointer keeps its id for as long as its description stays the same.
template <class Id, class Entry>
void define(Id& id, std::vector<Entry>& table, Entry entry) {
    if (id != Id::kNone && table[index_of(id)] == entry) return;
    id = static_cast<Id>(table.size());
    table.push_back(std::move(entry));
}

std::string bytes_of_mvid(std::string mvid) {
    std::erase_if(mvid,
                  [](char letter) { return !absl::ascii_isxdigit(static_cast<unsigned char>(letter)); });
    // Abseil's function for this is deprecated, and Debian 12's release lacks its successor.
    std::string bytes(mvid.size() / 2, '\0');
    for (size_t index = 0; index < bytes.size(); ++index)
        bytes[index] = static_cast<char>(std::stoi(mvid.substr(2 * index, 2), nullptr, 16));
    return bytes;
}

}  // namespace

std::vector<TypeId> ManagedMetadata::take_arguments(const RecordView& record, size_t& field) const {
    std::vector<TypeId> arguments;
    for (uint64_t left = record[field++]; left != 0; --left)
        arguments.push_back(look_up(types_, record[field++]));
    return arguments;
}

void ManagedMetadata::describe_assembly(const RecordView& record) {
    size_t field = 3;
    ManagedAssembly assembly{
        .name = take_text(record, field), .mvid = take_text(record, field), .is_dynamic = record[2] != 0};
    const std::string path = take_text(record, field);
    assembly.module = definitions_.module({.path = assembly.is_dynamic || path.empty() ? assembly.name : path,
                                           .build_id = bytes_of_mvid(assembly.mvid),
                                           .kind = ModuleKind::kManaged});
    define(assemblies_[record[1]], code_.assemblies, std::move(assembly));
}

void ManagedMetadata::describe_type(const RecordView& record) {
    size_t field = 4;
    ManagedType type{.assembly = look_up(assemblies_, record[2]),
                     .arguments = take_arguments(record, field),
                     .is_class = record[3] != 0};
    type.name = take_text(record, field);
    type.full_name = take_text(record, field);
    define(types_[record[1]], code_.types, std::move(type));
    class_names_.erase(record[1]);
}

void ManagedMetadata::describe_method(const RecordView& record) {
    size_t field = 5;
    ManagedMethod method{.type = look_up(types_, record[2]),
                         .token = static_cast<uint32_t>(record[3]),
                         .parameters = static_cast<uint32_t>(record[4]),
                         .arguments = take_arguments(record, field),
                         .name = take_text(record, field),
                         .signature = take_text(record, field),
                         .full_name = take_text(record, field)};
    define(functions_[record[1]], code_.methods, std::move(method));
}

StringId ManagedMetadata::class_name(uint64_t pointer) {
    const auto [known, is_new] = class_names_.try_emplace(pointer);
    if (is_new) known->second = definitions_.string(code_[look_up(types_, pointer)].full_name);
    return known->second;
}

}  // namespace memreel::collector
