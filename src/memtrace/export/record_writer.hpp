#pragma once

#include "memtrace/export/export_tables.hpp"

namespace memreel::memtrace {

// Writes the event records of an .mtrace file.
class RecordWriter {
public:
    RecordWriter(const store::Trace& trace, ExportTables& tables, ByteOutput& out);

    // Sets the time, stack and scope of the records that follow.
    void stamp(Ticks time, StackId stack, ScopeId scope = {}) { stamp_ = {time, stack, scope}; }
    // Takes the code and the body's fields from the event, and returns the record's offset.
    uint64_t write(const Event& event);
    uint64_t write_named(Event event, std::string_view name);

private:
    uint32_t kind_number(StringId kind);

    const store::Trace& trace_;
    const Catalog& catalog_;
    ExportTables& tables_;
    ByteOutput& out_;
    struct {
        Ticks time = 0;
        StackId stack{};
        ScopeId scope{};
    } stamp_;
    uint64_t previous_offset_ = 0;

    // A record has room for one scope: the innermost that MemTrace can show, or else the innermost.
    struct Shown {
        uint32_t kind = kNoScope;
        StringId text{};
    };
    std::vector<Shown> shown_;  // by ScopeId
    absl::flat_hash_map<StringId, uint32_t> other_kinds_;
};

}  // namespace memreel::memtrace
