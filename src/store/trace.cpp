#include "store/trace.hpp"

#include <algorithm>

#include "store/frame_names.hpp"
#include "store/read_each.hpp"
#include "store/sample_weights.hpp"
#include "store/sections/definitions.hpp"
#include "store/sections/dropped.hpp"
#include "store/sections/layouts.hpp"
#include "store/sections/v1/decoder.hpp"

namespace memreel::store {
namespace {

constexpr size_t kCachedChunks = 4;

void expect(bool consistent) {
    if (!consistent) throw Error("it does not fit the sections before it");
}

bool is_first_version(const Trace& trace) { return trace.format_version() == kFirstFormatVersion; }

// Reads a record and the fields that were added to its section later, which older traces lack.
template <class Main, class... Added>
void read_extended(ByteReader& in, Main& main, Added&... added) {
    in.get(main);
    ((in.done() ? void() : in.get(added)), ...);
}

}  // namespace

template <SectionKind Kind, class Work>
auto Trace::read(const SectionEntry& section, Work work) const {
    return storage_->decode(section, [&] { return work(SectionReader<Kind>(*storage_, section)); });
}

Trace::Trace(std::shared_ptr<const Storage> storage) : storage_(std::move(storage)) {
    for (const SectionEntry& section : storage_->sections())
        storage_->decode(section, [&] { index(section); });
    // Notes and residency samples are written before their chunk, so a trace that was cut short may have them
    // without it.
    std::erase_if(notes_, [&](const NotesRef& notes) { return notes.last_step >= steps(); });
    std::erase_if(residency_, [&](const ResidencyRef& sample) { return sample.step > steps(); });
    for (const ResidencyRef& sample : residency_)
        resident_levels_.push_back({sample.time, sample.program_bytes()});
    std::ranges::stable_sort(resident_levels_, {}, &ResidentLevel::time);
}

void Trace::index(const SectionEntry& section) {
    switch (section.kind) {
        case SectionKind::kProcess: {
            ColumnReader in(SectionReader<SectionKind::kProcess>(*storage_, section).read_part());
            read_extended(in, process_, process_.image, process_.parent_image, process_.processor,
                          process_.page_size);
            expect(is_page_size(process_.page_size));
            return expect(process_.ticks_per_second != 0 && process_.sample_gap <= kMaxSampleGap);
        }
        case SectionKind::kChunk: {
            const ChunkSummary chunk = decode_chunk_summary(section.summary);
            const uint64_t events_before = chunks_.empty() && dropped_ ? dropped_->events : events();
            expect(chunk.first_step == steps() && chunk.first_event == events_before &&
                   (chunks_.empty() || chunk.first_time >= chunks_.back().last_time));
            return chunks_.push_back({chunk, &section});
        }
        case SectionKind::kTotals:
            totals_.push_back({from_bytes<TotalsSummary>(section.summary), &section});
            return expect(totals_.back().step == steps());
        case SectionKind::kCensus: {
            const CensusPiece piece = CensusPiece::of(section);
            const Step step = piece.summary.step;
            expect((step == 0 || std::ranges::binary_search(chunks_, step, {}, &ChunkRef::end_step)) &&
                   (censuses_.empty() || step >= censuses_.back().step));
            if (piece.continues) return;
            CensusRef& census = censuses_.emplace_back(CensusRef{{.step = step}, &section});
            for (const CensusPiece& each : census_pieces(*storage_, section))
                census.blocks += each.summary.blocks;
            return;
        }
        case SectionKind::kNotes:
            return notes_.push_back({from_bytes<NotesSummary>(section.summary), &section});
        case SectionKind::kResidency:
            residency_.push_back({from_bytes<ResidencySummary>(section.summary), &section});
            expect(residency_.back().recorder_bytes <= residency_.back().resident_bytes);
            return expect(read_page_states(section.summary).value_or(PageStates{}).shared_bytes <=
                          residency_.back().program_bytes());
        case SectionKind::kResidentLevels:
            std::ranges::copy(from_bytes<std::vector<ResidentLevel>>(section.summary),
                              std::back_inserter(resident_levels_));
            return;
        case SectionKind::kCaveat: {
            ByteReader in(section.summary);
            return read_extended(in, caveats_.emplace_back(), caveat_kinds_.emplace_back());
        }
        case SectionKind::kEnding: {
            ByteReader in(section.summary);
            Ending& ending = ending_.emplace();
            return read_extended(in, ending, ending.images, ending.children);
        }
        case SectionKind::kDropped:
            expect(chunks_.empty() && !dropped_);
            dropped_ = from_bytes<Dropped>(section.summary);
            return;
        default: return;
    }
}

std::vector<std::string> Trace::caveats(CaveatKind kind) const {
    std::vector<std::string> texts;
    for (size_t index = 0; index < caveats_.size(); ++index) {
        if (caveat_kinds_[index] == kind) texts.push_back(caveats_[index]);
    }
    return texts;
}

DroppedSites Trace::dropped_sites() const {
    DroppedSites sites;
    read_each<SectionKind::kDropped>(*storage_, [&](auto reader) {
        sites = from_bytes<DroppedSites>(reader.read_part());
        const auto is_defined = [&](const auto& entry) {
            return index_of(entry.site) < catalog().sites.size();
        };
        expect(std::ranges::all_of(sites.at_peak, is_defined) &&
               std::ranges::all_of(sites.allocated, is_defined) &&
               std::ranges::all_of(sites.heap_peaks, is_defined));
    });
    return sites;
}

bool Trace::complete() const {
    return ending_ && ending_->kind != EndKind::kStopped && ending_->lost_events == 0;
}

Ticks Trace::duration() const {
    return std::max(ending_ ? ending_->time : 0, chunks_.empty() ? 0 : chunks_.back().last_time);
}

Ticks Trace::current_until() const { return std::max(duration(), storage_->tail().progress); }

const Catalog& Trace::catalog() const {
    const std::lock_guard lock(mutex_);
    if (!catalog_) {
        auto catalog = std::make_unique<Catalog>();
        read_each<SectionKind::kDefinitions>(
            *storage_, [&](auto reader) { read_definitions(std::move(reader), *catalog); });
        catalog_ = std::move(catalog);
    }
    return *catalog_;
}

const FrameConverter& Trace::frames() const {
    const std::lock_guard lock(frames_mutex_);
    if (!frames_) frames_ = read_frame_names(*storage_, catalog());
    return *frames_;
}

const ChunkRef& Trace::chunk_at(Step step) const {
    const auto found = std::ranges::upper_bound(chunks_, step, {}, &ChunkRef::end_step);
    if (found == chunks_.end()) throw Error("{} is damaged: it refers to a row after its last", path());
    return *found;
}

ChunkDetail Trace::detail(const ChunkRef& chunk) const {
    const size_t heaps = catalog().heaps.size();
    return storage_->decode(*chunk.section, [&] {
        ChunkDetail detail;
        decode_chunk_summary(chunk.section->summary, &detail);
        for (const HeapLevel& level : detail.heaps) expect(index_of(level.heap) < heaps);
        return detail;
    });
}

std::shared_ptr<const std::vector<Row>> Trace::rows(const ChunkRef& chunk) const {
    const Catalog& known = catalog();
    std::unique_lock lock(mutex_);
    for (const auto& [first_step, rows] : recent_rows_) {
        if (first_step == chunk.first_step) return rows;
    }
    lock.unlock();
    auto rows =
        std::make_shared<const std::vector<Row>>(read<SectionKind::kChunk>(*chunk.section, [&](auto reader) {
            const auto decode = is_first_version(*this) ? v1::read_rows : read_rows;
            std::vector<Row> decoded =
                decode(std::move(reader), chunk, known.sites.size(), known.stacks.size());
            weigh_rows(decoded, known, process_.sample_gap);
            return decoded;
        }));
    lock.lock();
    if (recent_rows_.size() == kCachedChunks) recent_rows_.pop_front();
    recent_rows_.emplace_back(chunk.first_step, rows);
    return rows;
}

std::vector<Block> Trace::deaths(const ChunkRef& chunk) const {
    const size_t sites = catalog().sites.size();
    return read<SectionKind::kChunk>(*chunk.section, [&](auto reader) {
        const auto decode = is_first_version(*this) ? v1::read_deaths : read_deaths;
        return weighed(decode(std::move(reader), chunk, sites), catalog(), process_.sample_gap);
    });
}

std::vector<Ticks> Trace::times(const ChunkRef& chunk) const {
    const auto decode = is_first_version(*this) ? v1::read_times : read_times;
    return read<SectionKind::kChunk>(*chunk.section,
                                     [&](auto reader) { return decode(std::move(reader), chunk); });
}

void Trace::add_totals(const TotalsRef& table, std::span<SiteTotal> sums) const {
    read<SectionKind::kTotals>(*table.section,
                               [&](auto reader) { store::add_totals(std::move(reader), sums); });
}

std::vector<CensusPage> Trace::pages(const CensusRef& census) const {
    std::vector<CensusPage> pages;
    for (const CensusPiece& piece : census_pieces(*storage_, *census.section)) {
        read<SectionKind::kCensus>(*piece.section, [&](auto reader) {
            std::ranges::copy(read_census_index(std::move(reader), piece), std::back_inserter(pages));
        });
    }
    return pages;
}

std::vector<Block> Trace::blocks(const CensusRef& census, const CensusPage& page) const {
    const BlockBounds bounds{catalog().sites.size(), census.step};
    return read<SectionKind::kCensus>(*page.section, [&](auto reader) {
        const auto decode = is_first_version(*this) ? v1::read_census_page : read_census_page;
        return weighed(decode(std::move(reader), page, bounds), catalog(), process_.sample_gap);
    });
}

std::optional<PageStates> Trace::page_states(const ResidencyRef& sample) const {
    return read_page_states(sample.section->summary);
}

std::vector<ResidentArea> Trace::areas(const ResidencyRef& sample) const {
    return read<SectionKind::kResidency>(*sample.section, read_residency);
}

uint64_t Trace::count_notes(const NoteKinds& kinds) const {
    uint64_t count = 0;
    for (const NotesRef& notes : notes_) count += notes.count(kinds);
    return count;
}

void Trace::for_each_note(const NoteKinds& kinds, const std::function<void(const Note&)>& visit, Step begin,
                          Step end) const {
    for (const NotesRef& section : notes_) {
        if (section.last_step < begin || section.first_step >= end || section.count(kinds) == 0) continue;
        const Catalog& known = catalog();
        const std::vector<Note> notes = read<SectionKind::kNotes>(*section.section, [&](auto reader) {
            std::vector<Note> all = read_notes(std::move(reader));
            for (const Note& note : all) {
                expect(note.step < steps() && index_of(note.heap) < known.heaps.size() &&
                       index_of(note.stack) < known.stacks.size());
            }
            return all;
        });
        for (const Note& note : notes) {
            if (kinds.contains(note.kind) && note.step >= begin && note.step < end) visit(note);
        }
    }
}

}  // namespace memreel::store
