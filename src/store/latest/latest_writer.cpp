#include "store/latest/latest_writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/format.hpp"

namespace memreel::store {
namespace {

// Each file repeats the caveats so far, and a shell may cause a new one with every command.
constexpr size_t kMaxRepeatedCaveats = 256;
constexpr uint64_t kGenerousCensusBlockBytes = 8;
constexpr uint64_t kGenerousSectionBytes = 96;
// The effort for a new file at the cut itself, as a share of a chunk's rows. It is all that a small heap
// needs.
constexpr size_t kFirstEffortsPerChunk = 8;

KeepPolicy::File state_of(const Generation& file) {
    return {file.first_time(), file.bytes(), file.prologue_bytes()};
}

std::optional<KeepPolicy::File> state_of(const std::unique_ptr<Generation>& file) {
    return file ? std::optional(state_of(*file)) : std::nullopt;
}

}  // namespace

LatestWriter::LatestWriter(std::unique_ptr<Sink> sink, const Process& process, const StoreTuning& tuning,
                           KeepOptions options, TraceWriter& run)
    : process_(process),
      tuning_(tuning),
      options_(std::move(options)),
      policy_(options_.limits),
      definitions_{run.definitions(), run.managed_code()},
      figures_(run.definitions().catalog()),
      standing_notes_(process),
      shown_(std::make_unique<Generation>(std::move(sink), process, tuning, definitions_)) {
    run.divert_to(*this);
    plan();
    const std::string name(kDroppedSites);
    other_sites_ = run.definitions().frame(
        run.definitions().module({.path = name, .kind = ModuleKind::kGeneratedCode}), 1);
    write_symbols({.frames = {{other_sites_, {{name}}}}});
}

void LatestWriter::take(std::span<const Row> rows, std::span<const Note> notes) {
    for_each_file([&](Generation& file) {
        file.definitions().catch_up();
        for (const Row& row : rows) file.expect(row);
    });
    auto note = notes.begin();
    size_t applied = 0;  // to the survivors, who take many rows at a time
    for (size_t index = 0; index < rows.size(); ++index) {
        const Row& row = rows[index];
        if (is_between_events_ && (row.time >= due_time_ || needs_measuring())) {
            survivors_.apply(rows.subspan(applied, index - applied));
            applied = index;
            advance(row.time);
        }
        figures_.apply(row);
        if (row.kind == RowKind::kNote) {
            figures_.apply(*note);
            standing_notes_.apply(*note);
            for_each_file([&](Generation& file) { file.add(*note); });
            if (opening_) opening_->add(*note);
            ++note;
        } else {
            for_each_file([&](Generation& file) { file.add(row); });
            if (opening_) opening_->add(row);
        }
        ++step_;
        time_ = std::max(time_, row.time);
        is_between_events_ = completes_event(row.kind);
    }
    survivors_.apply(rows.subspan(applied));
}

void LatestWriter::close_chunk() {
    for_each_file([](Generation& file) {
        file.close_chunk();
        file.count_unmeasured(4 * kGenerousSectionBytes);
    });
}

bool LatestWriter::needs_measuring() {
    return shown_->unmeasured_bytes() >= measuring_step_ ||
           (next_ && next_->unmeasured_bytes() >= measuring_step_);
}

// No event before `now` is still to come.
void LatestWriter::advance(Ticks now) {
    if (needs_measuring()) for_each_file([](Generation& file) { file.measure(); });
    if (has_ended_ || opening_ || !is_between_events_) return;
    const auto is_due = [&] {
        due_time_ = policy_.due_time(state_of(*shown_), state_of(next_));
        return now >= due_time_ || policy_.is_due_by_size(state_of(*shown_), state_of(next_));
    };
    check_promise();
    if (next_ && is_due()) show_next();
    if (!next_ && is_due()) {
        // A time names the state after the events of its tick, so the cut lies before the tick of the next.
        time_ = std::max(time_, std::max<Ticks>(now, 1) - 1);
        begin_next();
    }
    plan();
}

void LatestWriter::plan() {
    measuring_step_ = policy_.measuring_step(state_of(*shown_), state_of(next_));
    due_time_ = opening_ ? UINT64_MAX : policy_.due_time(state_of(*shown_), state_of(next_));
}

void LatestWriter::begin_next() {
    draft_ = std::make_shared<OutputFile>(options_.path);
    auto file = std::make_unique<Generation>(std::make_unique<FileSink>(File(draft_->draft_path(), O_RDWR)),
                                             process_, tuning_, definitions_);
    WriteQueue& writes = file->writer().queue();
    if (queue().is_in_background()) writes.go_to_background();
    // There is room on the disk for only two files.
    if (replaced_.valid()) writes.after_writes([replaced = replaced_] { replaced.wait(); });
    for (const auto& [text, kind] : caveats_) file->writer().write_caveat(text, kind);
    opening_ =
        std::make_unique<OpeningFile>(std::move(file),
                                      Cut{step_, time_, figures_, standing_notes_.restate(),
                                          standing_notes_.old_blocks(), policy_.named_sites(), other_sites_},
                                      survivors_, definitions_.builder.catalog(), process_.sample_gap);
    continue_opening(tuning_.chunk_rows / kFirstEffortsPerChunk);
}

void LatestWriter::continue_opening(size_t effort) {
    if (!opening_ || !(next_ = opening_->catch_up(effort))) return;
    opening_.reset();
    policy_.rest_after(next_->first_time(), next_->writer().live_blocks());
    ++cuts_;
    check_promise();
    plan();
}

void LatestWriter::show_next() {
    // A reader must find no less in the new file than in the old.
    next_->measure();
    next_->writer().mark_progress(time_);
    if (queue().is_in_background()) next_->writer().queue().go_to_background();
    std::shared_ptr<Generation> old = std::exchange(shown_, std::move(next_));
    takes_census_ = false;
    queue().after_writes([old = std::move(old), draft = std::move(draft_)]() mutable {
        // On a slow disk, the old file may itself still be waiting for the path.
        old->writer().queue().wait_until_written();
        draft->commit_unsynced();
        draft.reset();
        old.reset();
    });
    replaced_ = queue().when_written();
}

void LatestWriter::check_promise() {
    if (has_broken_promise_ || !policy_.is_broken_by(disk_bytes())) return;
    has_broken_promise_ = true;
    const std::string text = fmt::format(
        "The trace needs more than its --keep-size of {}: the {} that are live, with their stacks and any "
        "snapshot, "
        "leave too little room. It took {} on disk, and will grow with them.",
        format_bytes(options_.limits.bytes.value_or(0)), counted(shown_->writer().live_blocks(), "block"),
        format_bytes(disk_bytes()));
    write_caveat(text, CaveatKind::kOther);
    if (options_.warn) options_.warn(text);
}

// Only the shown file gets one. By the time that the next is shown, a later census serves its first half too.
bool LatestWriter::begin_census() {
    return takes_census_ = policy_.has_room_for(disk_bytes() +
                                                shown_->writer().live_blocks() * kGenerousCensusBlockBytes) &&
                           shown_->writer().begin_census();
}

bool LatestWriter::add_to_census(std::span<const Block> blocks) {
    return takes_census_ && shown_->add_to_census(blocks);
}

void LatestWriter::end_census() {
    shown_->writer().end_census();
    shown_->measure();
    plan();
}

void LatestWriter::write_process(const Process& process) {
    process_ = process;
    for_each_file_begun([&](Generation& file) {
        file.writer().write_process(process);
        file.count_unmeasured(kGenerousSectionBytes);
    });
}

void LatestWriter::write_caveat(std::string_view text, CaveatKind kind) {
    const auto is_same = [&](const auto& caveat) { return caveat.first == text; };
    // One of each kind is always repeated, as `check` goes by the kinds.
    const bool is_new_kind =
        std::ranges::count(caveats_, kind, &std::pair<std::string, CaveatKind>::second) == 0;
    if ((caveats_.size() < kMaxRepeatedCaveats || is_new_kind) && std::ranges::none_of(caveats_, is_same))
        caveats_.emplace_back(text, kind);
    for_each_file_begun([&](Generation& file) {
        file.writer().write_caveat(text, kind);
        file.count_unmeasured(kGenerousSectionBytes + text.size());
    });
}

ResidencySummary LatestWriter::write_residency(Ticks time, std::vector<ResidentArea> areas,
                                               uint64_t most_resident_bytes,
                                               std::optional<PageStates> states) {
    // First, as this may be the sample at the exit, which a file that began after it would lack.
    advance(time_);
    uint64_t bytes = kGenerousSectionBytes;
    for (const ResidentArea& area : areas) bytes += area.name.size() + 4 * (area.runs.size() + 2);
    for_each_file_begun([&](Generation& file) { file.count_unmeasured(bytes); });
    if (opening_) {
        opening_->add([=](Generation& file) {
            file.writer().write_residency(time, areas, most_resident_bytes, states);
        });
    }
    if (next_) next_->writer().write_residency(time, areas, most_resident_bytes, states);
    ResidencySummary summary =
        shown_->writer().write_residency(time, std::move(areas), most_resident_bytes, states);
    summary.step = step_;
    figures_.saw_resident(summary.program_bytes());
    return summary;
}

void LatestWriter::write_resident_levels(const std::vector<ResidentLevel>& levels) {
    for (const ResidentLevel& level : levels) figures_.saw_resident(level.bytes);
    for_each_file_begun([&](Generation& file) {
        std::vector<ResidentLevel> kept = levels;
        std::erase_if(kept, [&](const ResidentLevel& level) { return level.time < file.first_time(); });
        file.writer().write_resident_levels(kept);
        file.count_unmeasured(kGenerousSectionBytes + kept.size() * sizeof(ResidentLevel));
    });
}

void LatestWriter::write_snapshot(const SnapshotSummary& summary, std::vector<std::string> parts) {
    // A snapshot has stopped the program for longer than this takes.
    while (opening_ && !parts.empty()) continue_opening(tuning_.chunk_rows);
    if (opening_) opening_->add([=](Generation& file) { file.write_snapshot(summary, {}); });
    if (!shown_->write_snapshot(summary, parts) && !parts.empty()) {
        shown_->write_snapshot({.step = step_,
                                .time = time_,
                                .trigger = summary.trigger,
                                .failure = "it was taken in the part that has been dropped"},
                               {});
    }
    // A large snapshot may have filled the room, which the old file gives back before the next needs as much.
    if (next_ && next_->holds(summary) && policy_.is_due_by_size(state_of(*shown_), state_of(next_))) {
        check_promise();
        show_next();
        shown_->write_snapshot(summary, std::move(parts));
    } else if (next_) {
        next_->write_snapshot(summary, std::move(parts));
    }
    plan();
    check_promise();
}

void LatestWriter::write_symbols(SymbolBatch batch) {
    for_each_file_begun([&](Generation& file) {
        file.definitions().catch_up();
        file.definitions().add_symbols(batch);
        file.definitions().write_symbols();
    });
    if (!batch.frames.empty()) definitions_.symbols.resize(definitions_.builder.catalog().frames.size());
    for (auto& [frame, chain] : batch.frames) {
        if (!chain.empty()) definitions_.symbols[index_of(frame)] = std::move(chain);
    }
    for (auto& [module, problem] : batch.problems) definitions_.symbol_problems[module] = std::move(problem);
}

void LatestWriter::mark_progress(Ticks time) {
    advance(time);
    shown_->writer().mark_progress(time);
}

void LatestWriter::prepare_ending(Ticks time) {
    if (next_ && time >= due_time_) show_next();
    has_ended_ = true;
    opening_.reset();
    next_.reset();
    draft_.reset();
    shown_->measure();
}

void LatestWriter::rest() {
    for_each_file([](Generation& file) { file.writer().rest(); });
}

void LatestWriter::hurry() {
    for_each_file_begun([](Generation& file) { file.writer().hurry(); });
}

uint64_t LatestWriter::finish() {
    shown_->definitions().write_symbols();
    return shown_->writer().finish();
}

void LatestWriter::add_needed(DefinitionSet& used) const {
    for (const SiteId site : figures_.largest_at_peak(policy_.named_sites())) used.add(site);
    for (const SiteId site : figures_.most_allocating(policy_.named_sites())) used.add(site);
}

void LatestWriter::keep_only(const DefinitionSet& used) {
    figures_.keep_only(used);
    for_each_file([&](Generation& file) { file.definitions().keep_only(used); });
}

}  // namespace memreel::store
