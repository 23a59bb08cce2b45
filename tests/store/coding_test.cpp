#include <gtest/gtest.h>

#include <random>

#include "store/imitated_rows.hpp"
#include "store/sections/block_list.hpp"
#include "store/sections/coding/column_set.hpp"
#include "support/errors.hpp"

namespace memreel::test {
namespace {

using Numbers = std::vector<uint64_t>;

std::string packed_column(const Numbers& values, bool is_patterned) {
    store::ColumnSetWriter out;
    out.start(2, values.size());
    for (const uint64_t value : values) out.put_wide(1, value);
    return out.pack({is_patterned ? 1U : 0U}).stored;
}

Numbers unpacked_column(const std::string& part, size_t max_values = 1 << 20) {
    store::ColumnSetReader in;
    in.unpack(part, 2, max_values);
    Numbers values;
    while (in.remaining(1) != 0) values.push_back(in.get_wide(1));
    in.finish();
    return values;
}

TEST(ColumnSet, NumbersOfAnyDistributionAreReadBackEqual) {
    std::mt19937_64 random(1);
    const std::vector<std::function<uint64_t(size_t)>> sources = {
        [](size_t) { return 0; },
        [](size_t) { return store::kWideNumber; },
        [](size_t i) { return i; },
        [](size_t i) { return i % 700 * 5; },  // more frequent values than there are symbols
        [&](size_t) { return random() >> random() % 64; },
        [&](size_t) { return std::countr_zero(random()); },  // its words would be too long
        [&](size_t) { return 4094 + random() % 4; },
    };
    for (size_t source = 0; source < sources.size(); ++source) {
        for (const size_t count : {0, 1, 2, 5, 1023, 1024, 1027, 20'000}) {
            Numbers values;
            while (values.size() < count) values.push_back(sources[source](values.size()));
            for (const bool is_patterned : {false, true})
                EXPECT_TRUE(unpacked_column(packed_column(values, is_patterned)) == values)
                    << source << " " << count;
        }
    }
}

TEST(ColumnSet, ValueThatFollowsFromTheLastCostsNothing) {
    Numbers values;
    while (values.size() < 8000) values.push_back((values.size() + 1) % 4 * 1000);
    EXPECT_GT(packed_column(values, false).size(), 2000);
    EXPECT_LT(packed_column(values, true).size(), 40);
}

TEST(ColumnSet, TooManyValuesAndAnyOtherLengthAreRefused) {
    Numbers values;
    while (values.size() < 1100) values.push_back(values.size() * values.size() % 13);
    const std::string part = packed_column(values, false);
    EXPECT_THAT([&] { unpacked_column(part, 1099); }, fails_with("malformed"));
    EXPECT_THAT([&] { unpacked_column(part + '\0'); }, fails_with("malformed"));
    for (size_t size = 1; size < part.size(); ++size)
        EXPECT_THAT([&] { unpacked_column(part.substr(0, size)); }, fails_with("malformed")) << size;
}

// Cuts the rows into chunks, so that the later ones have deaths.
void expect_round_trip(const Imitation& imitation, size_t chunk_rows) {
    SCOPED_TRACE(testing::Message() << "seed " << imitation.seed);
    const std::vector<Row> all = imitated_rows(imitation);
    for (size_t first = 0; first < all.size(); first += chunk_rows) {
        const std::span rows = std::span(all).subspan(first, std::min(chunk_rows, all.size() - first));
        ASSERT_TRUE(
            std::ranges::equal(LooseChunk::encode(imitation.first_step + first, rows).decode(), rows));
    }
}

TEST(ChunkCoding, RowsOfAnyProgramAreReadBackEqual) {
    for (uint64_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
        const size_t chunk_rows = 1 + seed * seed;
        expect_round_trip({.seed = seed,
                           .rows = 3 * chunk_rows,
                           .threads = std::array<size_t, 4>{1, 2, 7, 600}[seed % 4],
                           .placement = static_cast<Placement>(seed % 3),
                           .percent_surprises = std::array{0U, 2U, 20U, 60U, 100U}[seed % 5],
                           .first_step = seed % 7 == 0 ? uint64_t{1} << 50 : 0},
                          chunk_rows);
    }
}

TEST(ChunkCoding, FullChunkOfOneKindIsReadBackEqual) {
    std::vector<Row> begun(store::kMaxChunkRows);
    std::vector<Row> ended(begun.size());
    for (size_t i = 0; i < begun.size(); ++i) {
        const uint64_t tag = i % 3 << 56;
        const Block block{tag | (i * i % 100'003) << 4, i % 77, i, i, static_cast<SiteId>(i % 5000)};
        begun[i] = {block, i};
        ended[i * 40'503 % ended.size()] = {.block = block, .kind = RowKind::kFree};
    }
    EXPECT_TRUE(LooseChunk::encode(0, begun).decode() == begun);
    EXPECT_TRUE(LooseChunk::encode(begun.size(), ended).decode() == ended);
}

TEST(ChunkCoding, LoopsCostLittleWithEitherAllocatorHoweverThreadsInterleave) {
    for (const Placement placement : {Placement::kGlibc, Placement::kSlabs}) {
        const std::vector<Row> rows = imitated_rows({.rows = 20'000, .threads = 4, .placement = placement});
        EXPECT_LT(LooseChunk::encode(0, rows).parts.rows.size(), rows.size() / 40);
    }
}

TEST(ChunkCoding, RowsThatDisagreeWithTheSummaryOrTheCatalogAreRefused) {
    const std::vector<Row> rows = imitated_rows({.rows = 200, .threads = 2});
    const LooseChunk sound = LooseChunk::encode(100, std::span(rows).subspan(100));
    ASSERT_GT(sound.summary.deaths, 0);
    using Summary = store::ChunkSummary;
    for (const auto field : {&Summary::rows, &Summary::events, &Summary::deaths, &Summary::last_time}) {
        for (const uint64_t change : {uint64_t{1}, UINT64_MAX}) {
            LooseChunk forged = sound;
            forged.summary.*field += change;
            EXPECT_THAT([&] { forged.decode(); }, fails_with("malformed"));
        }
    }
    EXPECT_THAT([&] { store::decode_rows(sound.parts, sound.summary, 4, 1); }, fails_with("malformed"));
    EXPECT_THAT([&] { store::decode_rows(sound.parts, sound.summary, 5, 0); }, fails_with("malformed"));
    EXPECT_EQ(store::decode_rows(sound.parts, sound.summary, 5, 1).size(), 100);
}

}  // namespace
}  // namespace memreel::test
