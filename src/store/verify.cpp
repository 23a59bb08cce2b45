#include "store/verify.hpp"

#include <algorithm>

#include "store/read_ahead.hpp"
#include "store/snapshots.hpp"
#include "store/trace.hpp"

namespace memreel::store {
namespace {

// A trace that is opened through its directory uses the directory's copies of the headers and summaries. So
// this compares those with the originals, and then reads every part.
void check_bytes(const Storage& storage, const SectionEntry& section) {
    const SectionHeader header =
        SectionHeader::make(section.offset, section.kind, section.body_size, section.summary);
    if (storage.read_framing(section.offset, sizeof header) != bytes_of(header))
        throw Error("its header is damaged");
    if (storage.read_framing(section.end() - section.summary.size(), section.summary.size()) !=
        section.summary) {
        throw Error("its summary is damaged");
    }
    for (RawSectionReader reader(storage.open(section), section); !reader.done();) reader.read_part();
}

void check_census(const Trace& trace, const CensusRef& census, std::span<const SiteTotal> replayed) {
    std::vector<SiteTotal> left(replayed.begin(), replayed.end());
    for (const CensusPage& page : trace.pages(census)) {
        for (const Block& block : trace.blocks(census, page))
            left[index_of(block.site)].apply(RowKind::kFree, block);
    }
    if (std::ranges::any_of(
            left, [](const SiteTotal& site) { return site.live_blocks != 0 || site.live_bytes != 0; })) {
        throw Error("section {} (census) disagrees with the chunks before it", census.section->index);
    }
}

// Replays every row, and compares the stored totals and censuses with the result.
void check_meaning(const Trace& trace) {
    trace.frames();
    trace.dropped_sites();
    for (const ResidencyRef& sample : trace.residency()) trace.areas(sample);
    for (const SnapshotRef& snapshot : list_snapshots(trace).taken) read_snapshot(trace, snapshot);
    trace.for_each_note(NoteKinds::all(), [](const Note&) {});
    std::vector<SiteTotal> replayed(trace.catalog().sites.size());
    std::vector<SiteTotal> stored(replayed.size());
    ReadAhead reader(trace, trace.steps());
    auto table = trace.totals().begin();
    auto census = trace.censuses().begin();
    for (const ChunkRef& chunk : trace.chunks()) {
        trace.detail(chunk);
        const auto rows = reader.rows(chunk);
        for (const Row& row : *rows) {
            if (row.kind != RowKind::kNote) replayed[index_of(row.block.site)].apply(row.kind, row.block);
        }
        for (; table != trace.totals().end() && table->step <= chunk.end_step(); ++table) {
            if (table->full) std::ranges::fill(stored, SiteTotal{});
            trace.add_totals(*table, stored);
            if (stored != replayed) {
                throw Error("section {} (totals) disagrees with the chunks before it", table->section->index);
            }
        }
        for (; census != trace.censuses().end() && census->step <= chunk.end_step(); ++census) {
            check_census(trace, *census, replayed);
        }
    }
}

}  // namespace

bool Verification::sound() const {
    return trace_problems.empty() && std::ranges::all_of(section_problems, &std::string::empty);
}

Verification verify(const std::shared_ptr<const Storage>& storage) {
    Verification result;
    for (const SectionEntry& section : storage->sections()) {
        std::string& problem = result.section_problems.emplace_back();
        try {
            check_bytes(*storage, section);
        } catch (const Error& error) {
            problem = error.what();
        }
    }
    try {
        if (result.sound()) check_meaning(Trace(storage));
    } catch (const Error& error) {
        result.trace_problems.emplace_back(error.what());
    }

    const Tail& tail = storage->tail();
    if (tail.has_writer) return result;
    if (tail.kind != Tail::Kind::kNothing) {
        result.trace_problems.push_back(fmt::format("{}, at byte {}", tail.problem, tail.offset));
    } else if (is_cut(*storage)) {
        result.trace_problems.push_back(fmt::format("the file is cut short before section {}, at byte {}",
                                                    storage->sections().size(), tail.offset));
    } else if (std::ranges::count(storage->sections(), SectionKind::kEnding, &SectionEntry::kind) == 0) {
        result.trace_problems.emplace_back("the recording was cut short: there is no ending section");
    }
    return result;
}

}  // namespace memreel::store
