// Makes a trace of an .mtrace file.

#include "memtrace/file/footer.hpp"
#include "memtrace/file/record_reader.hpp"
#include "memtrace/file/table_reader.hpp"
#include "memtrace/import.hpp"

namespace memreel::memtrace {
namespace {

// The ticks in a second, for a file that does not give its clock's rate.
constexpr uint64_t kNanoseconds = 1'000'000'000;
// Before version 4 a file stores only the number of its warnings, so a tiny file could claim billions.
constexpr uint32_t kMaxWarningsWithoutText = 10'000'000;
constexpr size_t kSymbolsPerBatch = 1 << 14;
constexpr uint64_t kRecordsPerProgress = 1 << 16;

// What is known of a file before its records are read.
struct FileMetadata {
    explicit FileMetadata(const File& file) {
        tables = store::header_from<TableOffsets>(file.read_at(0, sizeof tables)).value_or(TableOffsets{});
        footer.records_end = tables.strings == 0 ? file.size() : std::min(tables.strings, file.size());
        try {
            const std::optional<uint64_t> offset = find_footer(file);
            if (offset) footer = read_footer(file, *offset);
            if (offset) version = footer.version;
        } catch (const Error& cause) {
            footer_problem = fmt::format("a damaged footer ({})", cause.what());
        }
        if (footer.client.ticks_per_second == 0) footer.client.ticks_per_second = kNanoseconds;
    }

    TableOffsets tables;
    Footer footer;
    std::optional<uint32_t> version;  // only with a sound footer
    std::string footer_problem = "no footer, as a crash leaves it";
};

class FileImporter {
public:
    FileImporter(const File& file, const ImportOptions& options)
        : file_(file),
          options_(options),
          metadata_(file),
          footer_(metadata_.footer),
          replay_(options.open_sink(), footer_.client.to_process()),
          string_table_(file, metadata_.tables.strings, 1, kMaxStringBytes),
          stack_table_(file, metadata_.tables.stacks, sizeof(uint64_t), kMaxStackFrames),
          marks_(cursor_at(footer_.marks)) {}

    ImportResult run() {
        if (!metadata_.version) {
            replay_.caveat(
                fmt::format("the file has {}: its marks, modules, symbols, warnings and platform are missing",
                            metadata_.footer_problem));
        }
        replay_.set_modules(footer_.modules, {});
        const bool all_read = read_records();
        add_marks_before(std::nullopt);
        add_warnings();
        add_symbols();
        if (lost_strings_ + lost_stacks_ != 0) {
            replay_.caveat(
                fmt::format("the file lacks {} of its names and {} of its stacks, which are shown by number",
                            lost_strings_, lost_stacks_));
        }
        return replay_.finish(all_read && metadata_.version ? EndKind::kUnknown : EndKind::kStopped,
                              footer_.last_ticks);
    }

private:
    FileCursor cursor_at(Footer::List list) const { return {file_, list.offset, file_.size()}; }
    CatalogBuilder& definitions() { return replay_.ingest().definitions(); }

    bool read_records() {
        RecordReader records(file_, footer_.records_end, metadata_.version, footer_.client.ticks_per_second);
        Event event;
        for (uint64_t count = 1; records.next(event); ++count) {
            add_marks_before(event.ticks);
            replay_.apply(event, {stack(event.stack),
                                  event.scope_kind == kNoScope ? StringId::kEmpty : string(event.scope_text),
                                  has_name(event.code) ? string(event.name) : StringId::kEmpty});
            if (count % kRecordsPerProgress == 0) options_.progress(records.position(), footer_.records_end);
        }
        if (records.unread_bytes() == 0) return true;
        replay_.caveat(
            fmt::format("the file has no whole event at byte {}, so the {} bytes from there are left out",
                        records.position(), records.unread_bytes()));
        return false;
    }

    StringId string(uint64_t index) {
        const auto [found, added] = strings_.try_emplace(static_cast<uint32_t>(index));
        if (added) {
            const std::optional<std::string> text = string_table_.read(index);
            lost_strings_ += text ? 0 : 1;
            found->second = definitions().string(text ? *text : fmt::format("(lost name {})", index));
        }
        return found->second;
    }

    StackId stack(uint64_t index) {
        if (index == kNoIndex) return StackId::kEmpty;
        const auto [found, added] = stacks_.try_emplace(static_cast<uint32_t>(index));
        if (added) found->second = read_stack(index);
        return found->second;
    }

    StackId read_stack(uint64_t index) {
        const std::optional<std::string> data = stack_table_.read(index);
        if (!data) {
            // The stack's index becomes a made-up frame, which still tells one site from another.
            ++lost_stacks_;
            const ModuleId lost =
                definitions().module({.path = "(lost stack)", .kind = ModuleKind::kGeneratedCode});
            return definitions().stack({}, definitions().frame(lost, index));
        }
        std::vector<uint64_t> frames(data->size() / sizeof(uint64_t));
        data->copy(reinterpret_cast<char*>(frames.data()), data->size());
        if (frames.size() == 1 && frames[0] == kNoStackAddress) return StackId::kEmpty;
        return replay_.stack(frames);
    }

    // The file does not order a mark among the events of its tick, so it follows them all.
    void add_marks_before(std::optional<uint64_t> ticks) {
        while (next_mark_ || marks_read_ < footer_.marks.count) {
            if (!next_mark_) {
                next_mark_ = read_mark(marks_);
                ++marks_read_;
            }
            if (ticks && next_mark_->ticks >= *ticks) return;
            replay_.ingest().at(next_mark_->ticks, ThreadId::kUnknown);
            replay_.mark(std::move(next_mark_->name));
            next_mark_.reset();
        }
    }

    // Warnings have no time in the file, so they come last in the trace.
    void add_warnings() {
        const uint32_t texts = footer_.warning_texts.count;
        const uint32_t count = std::max(texts, std::min(footer_.warning_count, kMaxWarningsWithoutText));
        FileCursor in = cursor_at(footer_.warning_texts);
        for (uint32_t warning = 0; warning < count; ++warning) {
            replay_.ingest().note(
                {.kind = NoteKind::kAnomaly,
                 .value = index_of(AnomalyKind::kImported),
                 .text = warning < texts ? read_text(in) : "a warning whose text was not stored"});
        }
        if (count < footer_.warning_count)
            replay_.caveat(
                fmt::format("only {} of its {} warnings are counted", count, footer_.warning_count));
    }

    void add_symbols() {
        FileCursor in = cursor_at(footer_.symbols);
        store::SymbolBatch batch;
        for (uint32_t left = footer_.symbols.count; left > 0; --left) {
            Footer::Symbol symbol = read_symbol(in);
            if (!symbol.location.function.empty() && symbol.address != kNoStackAddress)
                batch.frames.push_back({replay_.frame(symbol.address), {std::move(symbol.location)}});
            if (batch.frames.size() == kSymbolsPerBatch || left == 1)
                replay_.ingest().write_symbols(std::exchange(batch, {}));
        }
    }

    const File& file_;
    const ImportOptions& options_;
    const FileMetadata metadata_;
    const Footer& footer_;
    Replay replay_;
    TableReader string_table_;
    TableReader stack_table_;
    absl::flat_hash_map<uint32_t, StringId> strings_;
    absl::flat_hash_map<uint32_t, StackId> stacks_;
    uint64_t lost_strings_ = 0;
    uint64_t lost_stacks_ = 0;
    FileCursor marks_;
    uint32_t marks_read_ = 0;
    std::optional<Footer::Mark> next_mark_;
};

}  // namespace

ImportResult import_mtrace(const File& file, const ImportOptions& options) {
    return FileImporter(file, options).run();
}

}  // namespace memreel::memtrace
