#include "memtrace/export/export_records.hpp"

#include "memtrace/export/exported_heaps.hpp"
#include "store/read_ahead.hpp"

namespace memreel::memtrace {
namespace {

class RowExporter {
public:
    RowExporter(const store::Trace& trace, ExportTables& tables, ByteOutput& out)
        : catalog_(trace.catalog()), out_(trace, tables, out), heaps_(catalog_, out_) {}

    void add_row(const Row& row) {
        if (catalog_[catalog_[row.block.site].heap].kind == HeapKind::kAddressSpace) {
            mapping_rows_.push_back(row);
            if (completes_event(row.kind)) write_mappings();
        } else if (released_ && (row.kind == RowKind::kReallocate || row.kind == RowKind::kMove)) {
            stamp(row);
            heaps_.reallocate(std::exchange(released_, {})->block, row.block);
        } else {
            write_released();
            if (row.kind == RowKind::kRelease) {
                released_ = row;
            } else {
                write_block(row);
            }
        }
    }

    void add_note(const Note& note) {
        write_released();
        // A reservation is written as it was made, whatever it covered of others.
        if (note.kind == NoteKind::kReserve || note.kind == NoteKind::kUnreserve) mapping_rows_.clear();
        write_mappings();
        out_.stamp(note.time, note.stack);
        switch (note.kind) {
            case NoteKind::kHeapCreate: heaps_.open(note); return;
            case NoteKind::kHeapDestroy: return heaps_.destroy(note);
            case NoteKind::kCoreAdd:
            case NoteKind::kCoreRemove: return heaps_.change_core(note);
            case NoteKind::kReserve: return reserve(note.address, note.size, note.text);
            case NoteKind::kUnreserve: return release(note.address);
            case NoteKind::kCommit:
            case NoteKind::kDecommit:
                out_.write(
                    {.code = note.kind == NoteKind::kCommit ? Code::kVirtualCommit : Code::kVirtualDecommit,
                     .address = note.address,
                     .size = note.size});
                return;
            default: return;
        }
    }

    // A cut trace can end inside an event.
    void finish() {
        write_released();
        write_mappings();
    }

private:
    void stamp(const Row& row) {
        if (ends_block(row.kind)) return out_.stamp(row.time, row.stack);
        const Site& site = catalog_[row.block.site];
        out_.stamp(row.time, site.stack, site.scope);
    }

    void write_block(const Row& row) {
        stamp(row);
        ends_block(row.kind) ? heaps_.free(row.block) : heaps_.allocate(row.block);
    }

    void write_released() {
        if (released_) write_block(*std::exchange(released_, {}));
    }

    void write_mappings() {
        for (const Row& row : mapping_rows_) {
            stamp(row);
            ends_block(row.kind) ? release(row.block.address)
                                 : reserve(row.block.address, row.block.size, "mmap");
        }
        mapping_rows_.clear();
    }

    void reserve(uint64_t address, uint64_t size, std::string_view name) {
        release(address);
        reservations_[address] =
            out_.write_named({.code = Code::kAddressAllocate, .address = address, .size = size}, name);
    }

    void release(uint64_t address) {
        if (const auto found = reservations_.extract(address))
            out_.write({.code = Code::kAddressFree, .address = address, .origin = found.mapped()});
    }

    const Catalog& catalog_;
    RecordWriter out_;
    ExportedHeaps heaps_;
    // These rows are held back until the row that completes their event. For example, a release is half of a
    // reallocation if a kReallocate follows, and otherwise a free.
    std::optional<Row> released_;
    std::vector<Row> mapping_rows_;
    absl::flat_hash_map<uint64_t, uint64_t> reservations_;  // from a base address to the offset of its record
};

}  // namespace

void write_records(const store::Trace& trace, ExportTables& tables, ByteOutput& out,
                   const query::Progress& progress) {
    RowExporter exporter(trace, tables, out);
    store::ReadAhead reader(trace, trace.steps());
    for (const store::ChunkRef& chunk : trace.chunks()) {
        const auto rows = reader.rows(chunk);
        Step next = chunk.first_step;
        const auto add_rows_before = [&](Step end) {
            for (; next < end; ++next) {
                const Row& row = (*rows)[next - chunk.first_step];
                if (row.kind != RowKind::kNote) exporter.add_row(row);
            }
        };
        const auto add_note = [&](const Note& note) {
            add_rows_before(note.step);
            exporter.add_note(note);
        };
        trace.for_each_note(store::NoteKinds::all(), add_note, chunk.first_step, chunk.end_step());
        add_rows_before(chunk.end_step());
        query::report_progress(progress, next, trace.steps());
    }
    exporter.finish();
}

}  // namespace memreel::memtrace
