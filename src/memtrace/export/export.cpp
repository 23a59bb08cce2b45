#include "memtrace/export/export.hpp"

#include <absl/strings/match.h>

#include "memtrace/export/export_records.hpp"
#include "memtrace/file/file_layout.hpp"
#include "query/summary/coverage.hpp"

namespace memreel::memtrace {
namespace {

void put_text(ByteOutput& out, std::string_view text) { out.put_bytes(store::to_bytes(text)); }

void check_count(uint64_t count, std::string_view what) {
    if (count > INT32_MAX) throw Error("the trace has more {} than an .mtrace file can hold", what);
}

std::string_view executable_name(std::string_view path, bool windows) {
    path.remove_prefix(path.find_last_of(windows ? "/\\" : "/") + 1);
    if (windows && absl::EndsWithIgnoreCase({path.data(), path.size()}, ".exe")) path.remove_suffix(4);
    return path;
}

void write_symbols(const store::Trace& trace, const ExportTables& tables, ByteOutput& out) {
    auto addresses = tables.addresses();
    out.put<uint32_t>(addresses.size());
    for (const auto& [address, location] : addresses) out.put<uint64_t>(address);

    std::erase_if(addresses, [](const auto& entry) { return entry.second == nullptr; });
    out.put<uint32_t>(addresses.size());
    const store::FrameConverter& names = trace.frames();
    for (const auto& [address, location] : addresses) {
        out.put<uint64_t>(address);
        put_text(out, names[location->file]);
        out.put<uint32_t>(location->line);
        put_text(out, names[location->function]);
    }
}

void write_footer(const store::Trace& trace, const ExportTables& tables, uint64_t records_end,
                  ByteOutput& out) {
    const Client client = Client::of(trace.process());
    const uint64_t offset = out.position();
    out.put<uint32_t>(kFooterMagicV0 + kNewestVersion);
    put_text(out, client.platform);
    out.put<uint32_t>(client.pointer_size);
    out.put<uint64_t>(trace.events());
    out.put<uint64_t>(records_end);  // the stream's size; the trace may not come from one, so this stands in
    put_text(out, client.address);
    out.put<uint64_t>(trace.duration());
    out.put<uint64_t>(client.ticks_per_second);
    out.put<uint64_t>(records_end);

    out.put<uint32_t>(tables.modules().size());
    for (const auto& [path, base, size] : tables.modules()) {
        put_text(out, path);
        out.put<uint64_t>(base);
        out.put<uint64_t>(size);
    }
    out.put<uint32_t>(trace.count_notes({NoteKind::kMark}));
    trace.for_each_note({NoteKind::kMark}, [&](const Note& mark) {
        put_text(out, mark.text);
        out.put<uint64_t>(mark.time);
    });
    write_symbols(trace, tables, out);
    out.put<uint64_t>(client.anchor);
    put_text(out, executable_name(client.executable, client.platform != "Linux"));

    const uint64_t warnings = trace.count_notes({NoteKind::kAnomaly});
    out.put<uint32_t>(warnings);
    out.put<uint32_t>(warnings);  // again, as the length of the list
    trace.for_each_note({NoteKind::kAnomaly}, [&](const Note& anomaly) {
        const bool imported = anomaly.value == index_of(AnomalyKind::kImported);
        put_text(out, imported ? anomaly.text
                               : fmt::format("{}: {:016x}", describe_anomaly(anomaly), anomaly.address));
    });
    out.put<uint64_t>(offset);
}

}  // namespace

void export_mtrace(const store::Trace& trace, const ByteOutput::Write& write,
                   const query::Progress& progress) {
    query::require_every_block(trace, "an .mtrace file");
    check_count(trace.count_notes({NoteKind::kMark}), "marks");
    check_count(trace.count_notes({NoteKind::kAnomaly}), "anomalies");
    const auto half = [&](double start) {
        return [&progress, start](double done) { return !progress || progress(start + done / 2); };
    };

    // The file begins with the offsets of its tables, but the output may be a pipe, which cannot seek back.
    // So a first pass writes the records to nowhere, to fill the tables and learn the offsets.
    ExportTables tables(trace);
    ByteOutput dry_run([](std::string_view) {});
    dry_run.put<TableOffsets>({});
    write_records(trace, tables, dry_run, half(0));
    const uint64_t records_end = dry_run.position();

    ByteOutput out(write);
    out.put<TableOffsets>({records_end, records_end + tables.string_table_bytes()});
    write_records(trace, tables, out, half(0.5));
    tables.write_strings(out);
    tables.write_stacks(out);
    write_footer(trace, tables, records_end, out);
    out.flush();
}

}  // namespace memreel::memtrace
