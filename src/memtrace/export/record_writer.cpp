#include "memtrace/export/record_writer.hpp"

#include <charconv>

#include "memtrace/file/file_layout.hpp"

namespace memreel::memtrace {
namespace {

// MemTrace knows scope kinds by number, so a kind that has only a name gets one from here on. That leaves
// room for a project's own numbers, which follow kComponentScope.
constexpr uint32_t kFirstMadeUpKind = 1000;

}  // namespace

RecordWriter::RecordWriter(const store::Trace& trace, ExportTables& tables, ByteOutput& out)
    : trace_(trace), catalog_(trace.catalog()), tables_(tables), out_(out), shown_(1) {
    for (const ScopeNode& scope : std::span(catalog_.scopes).subspan(1)) {
        const Shown own{kind_number(scope.kind), scope.text};
        const Shown outer = shown_[index_of(scope.outer)];
        const bool outer_shows = outer.kind == kAssetScope || outer.kind == kComponentScope;
        shown_.push_back(own.kind > kComponentScope && outer_shows ? outer : own);
    }
}

uint32_t RecordWriter::kind_number(StringId kind) {
    const std::string& name = catalog_[kind];
    if (name == "asset") return kAssetScope;
    if (name == "component") return kComponentScope;
    uint32_t number = 0;
    if (name.starts_with(kOtherScopePrefix))
        std::from_chars(name.data() + kOtherScopePrefix.size(), name.data() + name.size(), number);
    if (number > kComponentScope) return number;
    return other_kinds_.try_emplace(kind, kFirstMadeUpKind + other_kinds_.size()).first->second;
}

uint64_t RecordWriter::write(const Event& event) {
    const uint64_t offset = out_.position();
    const Shown scope = shown_[index_of(stamp_.scope)];
    out_.put<RecordHeader>({
        .code = static_cast<uint32_t>(event.code),
        .back_distance = static_cast<uint32_t>(offset - std::exchange(previous_offset_, offset)),
        .seconds = trace_.seconds(stamp_.time),
        .scope_kind = scope.kind,
        .scope_text = scope.kind == kNoScope ? kNoIndex : tables_.string(catalog_[scope.text]),
        .stack = tables_.stack(stamp_.stack),
    });
    for (const RecordField& field : body_of(index_of(event.code)))
        out_.put_bytes({reinterpret_cast<const char*>(&(event.*field.member)), field.bytes});
    return offset;
}

uint64_t RecordWriter::write_named(Event event, std::string_view name) {
    event.name = tables_.string(name);
    return write(event);
}

}  // namespace memreel::memtrace
