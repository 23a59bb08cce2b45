#pragma once

#include "ingest/ingest.hpp"
#include "store/trace.hpp"
#include "support/scratch_file.hpp"

namespace memreel::test {

// Small enough that a few dozen events cross every kind of boundary.
inline constexpr store::StoreTuning kTinyTuning{
    .chunk_rows = 7, .chunks_per_totals = 2, .census_page_blocks = 3, .smallest_census = 2};

// An Ingest that writes to a scratch file, with stacks made from names.
class TraceBuilder : private ScratchFile, public ingest::Ingest {
public:
    explicit TraceBuilder(const store::StoreTuning& tuning = kTinyTuning,
                          const Process& process = {.command = {"app"}})
        : ingest::Ingest(store::FileSink::create(path()), process, tuning) {}
    // Keeps only the latest events.
    TraceBuilder(const store::StoreTuning& tuning, const Process& process, const store::KeepLimits& limits)
        : ScratchFile(OnDisk()),
          ingest::Ingest(store::FileSink::create(path()), process, tuning, {limits, path()}) {}

    using ScratchFile::path;
    using ScratchFile::read;

    // Outermost first. Function `f` is at `app.c:N`, where N counts the functions as they are first named.
    StackId stack(const std::vector<std::string>& functions) {
        const ModuleId module = definitions().module({.path = "/bin/app"});
        StackId stack = StackId::kEmpty;
        for (const std::string& function : functions) {
            const auto [known, added] =
                lines_.try_emplace(function, static_cast<uint32_t>(lines_.size() + 1));
            const FrameId frame = definitions().frame(module, known->second);
            if (added) symbols_.frames.push_back({frame, {{function, "app.c", known->second}}});
            stack = definitions().stack(stack, frame);
        }
        return stack;
    }
    SiteId site(HeapId heap, const std::vector<std::string>& functions) {
        return definitions().site({heap, stack(functions)});
    }

    // The builder must outlive the use of path(), but not the trace.
    std::unique_ptr<store::Trace> finish(const Ending& ending = {.kind = EndKind::kExit}) {
        end(ending);
        write_symbols(std::move(symbols_));
        Ingest::finish();
        return std::make_unique<store::Trace>(path());
    }

private:
    std::map<std::string, uint32_t> lines_;
    store::SymbolBatch symbols_;
};

inline std::vector<Row> all_rows(const store::Trace& trace) {
    std::vector<Row> all;
    for (const store::ChunkRef& chunk : trace.chunks()) {
        const auto rows = trace.rows(chunk);
        all.insert(all.end(), rows->begin(), rows->end());
    }
    return all;
}

inline std::vector<Note> all_notes(const store::Trace& trace,
                                   const store::NoteKinds& kinds = store::NoteKinds::all()) {
    std::vector<Note> notes;
    trace.for_each_note(kinds, [&](const Note& note) { notes.push_back(note); });
    return notes;
}

inline std::vector<Block> all_blocks(const store::Trace& trace, const store::CensusRef& census) {
    std::vector<Block> all;
    for (const store::CensusPage& page : trace.pages(census)) {
        const std::vector<Block> blocks = trace.blocks(census, page);
        all.insert(all.end(), blocks.begin(), blocks.end());
    }
    return all;
}

}  // namespace memreel::test
