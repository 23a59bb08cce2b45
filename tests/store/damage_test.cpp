#include <gtest/gtest.h>

#include "store/random_events.hpp"
#include "store/verify.hpp"
#include "support/errors.hpp"
#include "support/memory_sink.hpp"

namespace memreel::test {
namespace {

using testing::HasSubstr;

// Decodes every section, and returns the rows.
std::vector<Row> read_everything(const store::Trace& trace) {
    trace.frames();
    all_notes(trace);
    std::vector<SiteTotal> totals(trace.catalog().sites.size());
    for (const store::TotalsRef& table : trace.totals()) trace.add_totals(table, totals);
    for (const store::CensusRef& census : trace.censuses()) all_blocks(trace, census);
    for (const store::ChunkRef& chunk : trace.chunks()) trace.detail(chunk);
    return all_rows(trace);
}

class Damage : public testing::Test {
protected:
    Damage() {
        events.add(60);
        intact = builder.finish();
        bytes = builder.read();
    }

    std::vector<Row> rows_before(Step step) const {
        return {events.rows().begin(), events.rows().begin() + static_cast<ptrdiff_t>(step)};
    }

    TraceBuilder builder{
        {.chunk_rows = 24, .chunks_per_totals = 2, .census_page_blocks = 9, .smallest_census = 4},
        kWithFreeStacks};
    RandomEvents events{builder, 7};
    std::unique_ptr<store::Trace> intact;
    std::string bytes;
    ScratchFile copy;
};

TEST_F(Damage, FileCutAtAnyByteOpensWithEverySectionBeforeTheCut) {
    for (size_t size = 1; size < bytes.size() && !HasFailure(); ++size) {
        SCOPED_TRACE(size);
        copy.write(bytes.substr(0, size));
        const auto storage = store::open_storage(copy.path());
        const auto whole = [&](const store::SectionEntry& section) { return section.end() <= size; };
        EXPECT_EQ(storage->sections().size(), std::ranges::count_if(intact->storage().sections(), whole));

        const store::Trace trace(storage);
        EXPECT_EQ(read_everything(trace), rows_before(trace.steps()));
        std::vector<Note> notes = events.notes();
        std::erase_if(notes, [&](const Note& note) { return note.step >= trace.steps(); });
        EXPECT_EQ(all_notes(trace), notes);
        EXPECT_TRUE(!trace.complete() || trace.steps() == intact->steps());
        EXPECT_FALSE(store::verify(storage).sound());
    }
}

TEST_F(Damage, FlippedBitIsBlamedOnItsSectionAndNeverRead) {
    for (const store::SectionEntry& section : intact->storage().sections()) {
        for (size_t position = section.offset; position < section.end() && !HasFailure(); ++position) {
            SCOPED_TRACE(position);
            std::string damaged = bytes;
            damaged[position] = static_cast<char>(damaged[position] ^ (1 << position % 8));
            copy.write(damaged);
            const auto storage = store::open_storage(copy.path());
            const std::string name = fmt::format("section {}", section.index);

            const store::Verification found = store::verify(storage);
            for (size_t index = 0; index < found.section_problems.size(); ++index) {
                EXPECT_EQ(found.section_problems[index].empty(), index != section.index);
            }
            if (section.index >= found.section_problems.size()) {
                EXPECT_THAT(found.trace_problems, testing::ElementsAre(HasSubstr(name)));
            }
            try {
                EXPECT_EQ(read_everything(store::Trace(storage)), events.rows());
            } catch (const Error& error) {
                EXPECT_THAT(error.what(), HasSubstr(name + " (" + store::name_of(section.kind)));
            }
        }
    }
}

// With fresh checksums, only the decoders' own checks stand between the bytes and a crash.
TEST_F(Damage, ForgedSectionIsRefusedOrHarmless) {
    std::mt19937_64 random(3);
    const store::Storage& original = intact->storage();
    const auto sections = original.sections().first(original.sections().size() - 1);
    size_t refused = 0;
    for (int round = 0; round < 1500; ++round) {
        const size_t victim = random() % sections.size();
        std::string forged;
        store::SectionFile file(std::make_unique<MemorySink>(forged));
        for (const store::SectionEntry& section : sections) {
            std::vector<std::string> pieces;
            for (store::RawSectionReader in(original.open(section), section); !in.done();)
                pieces.push_back(in.read_part());
            pieces.emplace_back(section.summary);
            if (std::string& piece = pieces[random() % pieces.size()];
                section.index == victim && !piece.empty()) {
                piece.replace(random() % piece.size(), 1, random() % 4 == 0 ? 9 : 1,
                              static_cast<char>(random()));
            }
            store::RawSectionWriter out(file, section.kind);
            for (size_t part = 0; part + 1 < pieces.size(); ++part) out.write_part(pieces[part]);
            out.close(pieces.back());
        }
        copy.write(forged);
        try {
            const store::Trace trace(copy.path());
            for (const Row& row : read_everything(trace)) {
                ASSERT_TRUE(row.kind == RowKind::kNote ||
                            index_of(row.block.site) < trace.catalog().sites.size());
            }
        } catch (const Error& error) {
            ASSERT_THAT(error.what(), HasSubstr("is damaged"));
            ++refused;
        }
    }
    EXPECT_GT(refused, 200);
}

TEST(FullDisk, LeavesATraceThatOpens) {
    for (size_t capacity = 200; capacity < 3000; capacity += 37) {
        std::string bytes;
        const auto record = [&] {
            ingest::Ingest ingest(std::make_unique<MemorySink>(bytes, capacity), {}, kTinyTuning);
            ingest::LiveHeap& heap = ingest.open_heap("malloc", HeapKind::kMalloc);
            const SiteId site = ingest.definitions().site({heap.id()});
            for (uint64_t block = 0; block < 1000; ++block) ingest.allocate(heap, 16 * block, 16, site);
            ingest.end({});
            ingest.finish();
        };
        ASSERT_THAT(record, fails_with("disk is full"));
        const ScratchFile file(bytes);
        const store::Trace trace(file.path());
        EXPECT_FALSE(trace.complete());
        EXPECT_EQ(trace.storage().tail().kind, store::Tail::Kind::kNothing);
        EXPECT_EQ(read_everything(trace).size(), trace.events());
    }
}

}  // namespace
}  // namespace memreel::test
