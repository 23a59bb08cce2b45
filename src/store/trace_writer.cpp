#include "store/trace_writer.hpp"

#include "base/parallel.hpp"
#include "store/sections/dropped.hpp"
#include "store/sections/layouts.hpp"
#include "store/sections/residency.hpp"
#include "store/sections/snapshot.hpp"
#include "store/writer/open_census.hpp"

namespace memreel::store {
namespace {

constexpr size_t kMaxRetiredTotalsBytes = 2 << 20;

// Compressing this much takes about as long as waking a thread.
constexpr size_t kMaxQuickBytes = 16 << 10;
// Generous figures for what each adds to the file.
constexpr size_t kFramingBytes = 64;
constexpr size_t kBytesPerNumber = 10;

WriteQueue::Effort effort_for(size_t bytes) {
    return bytes <= kMaxQuickBytes ? WriteQueue::Effort::kQuick : WriteQueue::Effort::kSlow;
}

class NoSink final : public Sink {
public:
    void write_at(uint64_t /*offset*/, std::string_view /*bytes*/) override {}
    void truncate(uint64_t /*size*/) override {}
};

}  // namespace

TraceWriter::TraceWriter(std::unique_ptr<Sink> sink, const Process& process, const StoreTuning& tuning)
    : tuning_(tuning),
      sample_gap_(process.sample_gap),
      census_schedule_(tuning.smallest_census),
      // A limit on the size leaves no room for a last table of all retired sites.
      totals_encoder_(tuning.max_bytes == UINT64_MAX ? kMaxRetiredTotalsBytes : 0),
      queue_(sink != nullptr ? std::move(sink) : std::make_unique<NoSink>(), tuning.is_live) {
    if (tuning.processors > 1) queue_.go_to_background();
    if (tuning_.processors == 0) tuning_.processors = processors_asked_for();
    if (tuning_.processors != 0 || !tuning.is_live) hurries_until_ = UINT64_MAX;
    if (tuning_.processors == 0) tuning_.processors = usable_processors();
    write_process(process);
}

TraceWriter::~TraceWriter() = default;

void TraceWriter::divert_to(RowConsumer& consumer) {
    consumer_ = &consumer;
    definitions_.discard_unwritten();
}

void TraceWriter::hurry() {
    // With processors to spare, it matters less that threads are used for too long.
    hurries_until_ = std::max(hurries_until_, next_step() + 4 * tuning_.processors * tuning_.chunk_rows);
}

size_t TraceWriter::processors_to_use() const {
    return next_step() < hurries_until_ ? tuning_.processors : 1;
}

BackgroundTask TraceWriter::encode(std::function<void()> work) {
    // This many keep up with all that one thread can feed them.
    constexpr size_t kMaxThreads = 8;
    return encoders_.run(std::move(work),
                         queue_.is_in_background() ? std::min(processors_to_use() - 1, kMaxThreads) : 0);
}

void TraceWriter::prepare_retirement() {
    close_chunk();
    consumer_ != nullptr ? pass_on() : write_definitions();
    if (chunks_since_totals_ != 0) write_totals(false);
    totals_.resize(definitions_.catalog().sites.size());
}

std::vector<SiteId> TraceWriter::live_sites() const {
    std::vector<SiteId> sites;
    for (size_t site = 0; site < totals_.size(); ++site) {
        if (totals_[site].live_blocks != 0) sites.push_back(static_cast<SiteId>(site));
    }
    return sites;
}

void TraceWriter::retire_unused(DefinitionSet& used) {
    prepare_retirement();
    for (const SiteId site : live_sites()) used.add(site);
    std::vector<SiteId> retired;
    for (size_t site = 0; site < totals_.size(); ++site) {
        if (!used.sites[site] && std::exchange(totals_[site], {}) != SiteTotal{})
            retired.push_back(static_cast<SiteId>(site));
    }
    totals_encoder_.retire(retired, definitions_);
    definitions_.retire_unused(used);
}

std::vector<size_t> TraceWriter::retire_scopes(std::span<const ScopeId> open) {
    prepare_retirement();
    std::vector<SiteId> retired;
    std::vector<size_t> hashes = definitions_.retire_scopes(open, [&](SiteId site) {
        if (totals_[index_of(site)].live_blocks != 0) return false;
        totals_[index_of(site)] = {};
        retired.push_back(site);
        return true;
    });
    totals_encoder_.retire(retired, definitions_);
    return hashes;
}

void TraceWriter::write_process(const Process& process) {
    write_section(SectionKind::kProcess, {to_bytes(process, process.image, process.parent_image,
                                                   process.processor, process.page_size)});
}

void TraceWriter::write_dropped(const Dropped& dropped, const DroppedSites& sites) {
    // Events keep the numbers that they have in the whole run.
    consequences_ -= dropped.events;
    chunk_first_event_ = dropped.events;
    write_definitions();
    write_section(SectionKind::kDropped, {to_bytes(sites)}, to_bytes(dropped));
}

void TraceWriter::write_caveat(std::string_view text, CaveatKind kind) {
    write_section(SectionKind::kCaveat, {}, to_bytes(text, kind));
}

ResidencySummary TraceWriter::write_residency(Ticks time, std::vector<ResidentArea> areas,
                                              uint64_t most_resident_bytes,
                                              std::optional<PageStates> states) {
    ResidencySummary summary{.step = next_step(),
                             .time = std::max(time, time_),
                             .live_bytes = live_bytes(),
                             .most_resident_bytes = most_resident_bytes};
    size_t bytes = 4 * kFramingBytes;
    for (const ResidentArea& area : areas) {
        bytes += kFramingBytes + area.name.size() + 2 * kBytesPerNumber * area.runs.size();
        summary.resident_bytes += area.bytes;
        if (area.kind == AreaKind::kRecorder) summary.recorder_bytes += area.bytes;
    }
    // The states were read a moment after the pages.
    if (states) states->shared_bytes = std::min(states->shared_bytes, summary.program_bytes());
    queue_.submit([summary, states, areas = std::move(areas)](
                      SectionFile& file) { store::write_residency(file, summary, areas, states); },
                  bytes, effort_for(bytes));
    return summary;
}

void TraceWriter::write_resident_levels(const std::vector<ResidentLevel>& levels) {
    if (!levels.empty()) write_section(SectionKind::kResidentLevels, {}, to_bytes(levels));
}

void TraceWriter::write_snapshot(const SnapshotSummary& summary, std::vector<std::string> parts) {
    write_definitions();
    write_section(SectionKind::kSnapshot, std::move(parts), to_bytes(summary));
}

void TraceWriter::write_symbols(SymbolBatch batch) {
    if (batch.empty()) return;
    write_definitions();
    size_t bytes = kFramingBytes;
    for (const auto& [frame, chain] : batch.frames) {
        for (const SourceLocation& location : chain)
            bytes += kFramingBytes + location.function.size() + location.file.size();
    }
    for (const auto& [module, problem] : batch.problems) bytes += kFramingBytes + problem.size();
    queue_.submit([batch = std::move(batch)](SectionFile& file) { store::write_symbols(file, batch); }, bytes,
                  effort_for(bytes));
}

void TraceWriter::mark_progress(Ticks time) {
    time = std::min(time, open_since().value_or(time));
    queue_.submit([time](SectionFile& file) { file.mark_progress(time); }, 0, WriteQueue::Effort::kQuick);
}

void TraceWriter::write_ending(Ending ending) {
    write_definitions();
    if (chunks_since_totals_ != 0) write_totals(true);
    ending.time = std::max(ending.time, time_);
    write_section(SectionKind::kEnding, {}, to_bytes(ending, ending.images, ending.children));
}

void TraceWriter::confirm() {
    queue_.submit([](SectionFile& file) { file.confirm(); }, 0, WriteQueue::Effort::kQuick);
    queue_.wait_until_written();
}

uint64_t TraceWriter::finish() {
    queue_.submit([](SectionFile& file) { file.write_directory(); }, 0, WriteQueue::Effort::kQuick);
    queue_.wait_until_written();
    return queue_.size();
}

void TraceWriter::write_definitions() {
    std::vector<std::string> module_parts;
    for (const std::vector<Module>& modules = definitions_.modules(); modules_written_ < modules.size();) {
        if (module_parts.empty() || module_parts.back().size() >= kDefaultPartBytes)
            module_parts.emplace_back();
        module_parts.back() += to_bytes(modules[modules_written_++]);
    }
    if (!module_parts.empty()) write_section(SectionKind::kModules, std::move(module_parts));
    if (std::vector<std::string> parts = managed_encoder_.encode_new(managed_code_); !parts.empty())
        write_section(SectionKind::kManagedCode, std::move(parts));
    std::vector<std::string> parts = definition_encoder_.encode_new(definitions_);
    if (!parts.empty()) write_section(SectionKind::kDefinitions, std::move(parts));
}

void TraceWriter::write_notes() {
    write_definitions();
    if (notes_.empty()) return;
    NotesEncoder notes = std::exchange(notes_, {});
    write_section(SectionKind::kNotes, {notes.take_part()}, notes.summary());
}

void TraceWriter::write_totals(bool full) {
    TotalsEncoder::Encoded encoded = totals_encoder_.encode(totals_, definitions_, full);
    write_section(SectionKind::kTotals, std::move(encoded.parts),
                  to_bytes(TotalsSummary{next_step(), encoded.full}));
    chunks_since_totals_ = 0;
}

void TraceWriter::write_section(SectionKind kind, std::vector<std::string> parts, std::string summary) {
    size_t bytes = kFramingBytes + summary.size();
    for (const std::string& part : parts) bytes += kFramingBytes + part.size();
    queue_.submit(
        [kind, parts = std::move(parts), summary = std::move(summary)](SectionFile& file) {
            RawSectionWriter out(file, kind);
            for (const std::string& part : parts) out.write_part(part);
            out.close(summary);
        },
        bytes, effort_for(bytes));
}

}  // namespace memreel::store
