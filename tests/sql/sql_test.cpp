#include <gmock/gmock.h>

#include "query/random_traces.hpp"
#include "sql/statement.hpp"
#include "support/errors.hpp"

namespace memreel::test {
namespace {

using testing::ElementsAre;
using Rows = std::vector<std::string>;

// Each row with its cells between bars, and reals in microseconds.
Rows ask(const store::Trace& trace, const std::string& text) {
    sql::Sources sources(trace, {});
    sql::Statement statement(sources, text);
    Rows rows;
    while (statement.next()) {
        std::string& row = rows.emplace_back();
        for (size_t column = 0; column < statement.columns().size(); ++column) {
            const sql::Value value = statement[column];
            if (column != 0) row += '|';
            if (const auto* whole = std::get_if<int64_t>(&value)) row += std::to_string(*whole);
            if (const auto* real = std::get_if<double>(&value))
                row += std::to_string(std::llround(*real * 1e6));
            if (const auto* words = std::get_if<std::string_view>(&value)) row += *words;
        }
    }
    return rows;
}

Rows sorted(Rows rows) {
    std::ranges::sort(rows);
    return rows;
}

// A condition in SQL, and what it means for an item of the model.
template <class Item>
struct Term {
    std::string text;
    std::function<bool(const Item&)> holds;
};

// A figure that is missing is null, for which no comparison holds.
template <class Item>
Term<Item> any_comparison(const Case& test, std::string_view column, uint64_t bound, double unit,
                          const std::function<std::optional<uint64_t>(const Item&)>& figure) {
    const size_t which = test.below(5);
    return {
        fmt::format("{} {} {}", column, std::array{"<", "<=", "=", ">=", ">"}[which],
                    static_cast<double>(bound) / unit),
        [=](const Item& item) {
            const std::optional<uint64_t> value = figure(item);
            return value &&
                   std::array{
                       *value<bound, *value <= bound, *value == bound, *value >= bound, *value> bound}[which];
        }};
}

// Up to three terms, each of which may be an alternative of two.
template <class Item>
Term<Item> any_where(const Case& test, auto any_term) {
    Term<Item> all{"1", [](const Item&) { return true; }};
    for (uint64_t count = test.below(4); count > 0; --count) {
        Term<Item> term = any_term(count == 1);
        if (test.below(4) == 0) {
            const Term<Item> one = any_term(false);
            const Term<Item> other = any_term(false);
            term = {fmt::format("({} OR {})", one.text, other.text),
                    [=](const Item& item) { return one.holds(item) || other.holds(item); }};
        }
        all = {all.text + " AND " + term.text,
               [=](const Item& item) { return all.holds(item) && term.holds(item); }};
    }
    return all;
}

std::optional<uint64_t> end_time_of(const Case& test, const Stay& stay) {
    return stay.ended <= test.trace.events() ? std::optional(test.model.events[stay.ended].time)
                                             : std::nullopt;
}

Term<Stay> any_block_term(const Case& test, bool may_be_argument) {
    const uint64_t event = test.any_event();
    const Ticks time = test.model.events[event].time;
    switch (test.below(may_be_argument ? 9 : 8)) {
        case 0:
        case 1:
            return any_comparison<Stay>(test, "begin_seconds", time, 1e6, [&](const Stay& stay) {
                return test.model.events[stay.placed].time;
            });
        case 2:
        case 3:
            return any_comparison<Stay>(test, "end_seconds", time, 1e6,
                                        [&](const Stay& stay) { return end_time_of(test, stay); });
        case 4:
            return any_comparison<Stay>(test, "address", test.below(200), 1,
                                        [](const Stay& stay) { return stay.address; });
        case 5:
            return any_comparison<Stay>(test, "end_address", test.below(200), 1,
                                        [](const Stay& stay) { return stay.address + stay.size; });
        case 6: return {"heap = 'pool'", [&](const Stay& stay) { return test.site_of(stay).heap == "pool"; }};
        case 7:
            return {event % 2 == 0 ? "end_seconds IS NULL" : "end_seconds IS NOT NULL",
                    [&test, event](const Stay& stay) {
                        return end_time_of(test, stay).has_value() == (event % 2 != 0);
                    }};
        default:
            return {fmt::format("live_at = '@{}'", event),
                    [event](const Stay& stay) { return stay.is_live_after(event); }};
    }
}

TEST(Sql, BlocksEqualTheReplay) {
    for_random_traces(12, [](const Case& test) {
        const bool mappings = test.below(4) == 0;
        const bool with_begin = test.below(2) == 0;
        const bool with_end = test.below(2) == 0;
        const Term<Stay> where =
            any_where<Stay>(test, [&](bool is_last) { return any_block_term(test, is_last); });
        Rows expected;
        for (const Stay& stay : test.model.stays) {
            if (stay.placed > test.trace.events() || !test.in_heap(stay, mappings ? "mmap" : "") ||
                !where.holds(stay))
                continue;
            const ModelSite& site = test.site_of(stay);
            std::string row = fmt::format("{}|{}|{}|{}|{}", stay.address, stay.size, site.heap, site.thread,
                                          stay.is_first ? 0 : 1);
            if (with_begin) row += fmt::format("|{}", test.model.events[stay.placed].time);
            const std::optional<uint64_t> end = end_time_of(test, stay);
            if (with_end) row += end ? fmt::format("|{}|{}", *end, test.model.events[stay.ended].kind) : "||";
            expected.push_back(row);
        }
        const std::string query =
            fmt::format("SELECT address, size, heap, thread_name, moved{}{} FROM {} WHERE {}",
                        with_begin ? ", begin_seconds" : "", with_end ? ", end_seconds, end_cause" : "",
                        mappings ? "mappings" : "blocks", where.text);
        EXPECT_EQ(sorted(ask(test.trace, query)), sorted(expected)) << query;
    });
}

TEST(Sql, EventsEqualTheReplay) {
    for_random_traces(2, [](const Case& test) {
        const auto any_term = [&](bool) {
            const uint64_t event = test.any_event();
            return test.below(2) == 0 ? any_comparison<uint64_t>(test, "event", event, 1,
                                                                 [](uint64_t number) { return number; })
                                      : any_comparison<uint64_t>(
                                            test, "seconds", test.model.events[event].time, 1e6,
                                            [&](uint64_t number) { return test.model.events[number].time; });
        };
        const Term<uint64_t> where = any_where<uint64_t>(test, any_term);
        Rows expected;
        for (uint64_t number = 1; number <= test.trace.events(); ++number) {
            const ModelEvent& event = test.model.events[number];
            if (where.holds(number))
                expected.push_back(fmt::format("{}|{}|{}", number, event.time, event.kind));
        }
        EXPECT_EQ(
            ask(test.trace, "SELECT event, seconds, kind FROM events WHERE " + where.text + " ORDER BY 1"),
            expected)
            << where.text;

        // A plus sign keeps SQLite from passing a condition on.
        const uint64_t address = test.below(200);
        const std::string heap = test.any_heap();
        const auto events_of = [&](std::string_view sign) {
            return ask(
                test.trace,
                fmt::format("SELECT event FROM events WHERE {0}address BETWEEN {1} AND {2}{3}", sign, address,
                            address + 9, heap.empty() ? "" : fmt::format(" AND {}heap = '{}'", sign, heap)));
        };
        EXPECT_EQ(events_of(""), events_of("+")) << address << heap;
    });
}

class SqlExamples : public testing::Test {
protected:
    SqlExamples() {
        ingest::LiveHeap& heap = in.open_heap("malloc", HeapKind::kMalloc);
        in.allocate(heap, 0x100, 70, in.site(heap.id(), {"main", "decode(int)", "xmalloc"}));
        in.allocate(heap, 0xffff'8000'0000'0000, 30, in.site(heap.id(), {"main", "save"}));
        in.allocate(heap, 0x300, 5, in.site(heap.id(), {}));
        trace = in.finish();
    }

    TraceBuilder in;
    std::unique_ptr<store::Trace> trace;
};

TEST_F(SqlExamples, StacksAreFoundByPatternAndById) {
    EXPECT_THAT(
        ask(*trace, "SELECT size, short_name(function), line FROM blocks WHERE stack_has(stack_id, 'dec*')"),
        ElementsAre("70|decode|2"));
    EXPECT_THAT(ask(*trace, "SELECT sum(size) FROM blocks WHERE NOT stack_has(stack_id, 'file:app.c')"),
                ElementsAre("5"));
    EXPECT_THAT(
        ask(*trace, "SELECT size, path, caller FROM blocks LEFT JOIN stacks USING (stack_id) ORDER BY 1"),
        ElementsAre("5||", "30|main > save|main", "70|main > decode > xmalloc|main"));
    EXPECT_THAT(ask(*trace, "SELECT count(*), sum(depth = 0) FROM frames"), ElementsAre("5|2"));
}

TEST_F(SqlExamples, AnIndexLosesNoRow) {
    EXPECT_THAT(ask(*trace, "SELECT size FROM blocks WHERE address = 0xffff800000000000"), ElementsAre("30"));
    EXPECT_THAT(ask(*trace, "SELECT count(*) FROM blocks WHERE address < 0x200"), ElementsAre("2"));
    EXPECT_THAT(ask(*trace, "SELECT size FROM blocks WHERE address = '256'"), ElementsAre("70"));
    EXPECT_THAT(ask(*trace, "SELECT count(*) FROM blocks WHERE heap = 'MALLOC' COLLATE NOCASE"),
                ElementsAre("3"));
}

TEST_F(SqlExamples, OnlyOneSelectIsRun) {
    for (const char* text : {"DELETE FROM blocks", "CREATE TEMP TABLE t(a)", "ATTACH ':memory:' AS other",
                             "PRAGMA temp_store = 2", "VACUUM", "BEGIN", "DROP TABLE marks"}) {
        EXPECT_THAT([&] { ask(*trace, text); }, fails_with("can only read")) << text;
    }
    EXPECT_THAT([&] { ask(*trace, "SELECT load_extension('none')"); }, fails_with("not authorized"));
    EXPECT_THAT([&] { ask(*trace, "SELECT 1; SELECT 2"); }, fails_with("more than one statement"));
    EXPECT_THAT(ask(*trace, "-- one\nSELECT x'00ff'; -- only\n;"), ElementsAre("00ff"));
}

TEST_F(SqlExamples, MistakesAreNamed) {
    for (const auto& [text, cause] :
         {std::pair("SELECT sise FROM blocks", "did you mean 'size'?"),
          std::pair("SELECT * FROM trace", "no such table"),
          std::pair("SELECT * FROM blocks('mark:none')", "there is no mark"),
          std::pair("SELECT live_at FROM blocks", "has no value"),
          std::pair("SELECT stack_has('decode', stack_id) FROM blocks", "as in stack_has("),
          std::pair("SELECT ?", "parameter"), std::pair(" ; ", "empty")}) {
        const std::string query = text;
        EXPECT_THAT([&] { ask(*trace, query); }, fails_with(cause)) << query;
    }
}

TEST(Sql, ThousandsOfSurvivorsOfOneChunkKeepTheirTimes) {
    TraceBuilder in({.chunk_rows = 9000});
    ingest::LiveHeap& heap = in.open_heap("malloc", HeapKind::kMalloc);
    const SiteId site = in.site(heap.id(), {"main"});
    constexpr uint64_t kBlocks = 12'000;
    for (uint64_t block = 0; block < kBlocks; ++block) {
        in.at(block, {});
        in.allocate(heap, block, 1, site);
    }
    for (uint64_t count = 0; count < kBlocks - 100; ++count) in.free(heap, count * 7919 % kBlocks);
    EXPECT_THAT(
        ask(*in.finish(), "SELECT sum(round(begin_seconds * 1e6) = address), count(end_seconds) FROM blocks"),
        ElementsAre("12000|11900"));
}

// Every chunk ends a block that is older than those asked for, so only the censuses tell what can be skipped.
TEST(Sql, EndsAreFoundAcrossManyCensuses) {
    TraceBuilder in(
        {.chunk_rows = 16, .chunks_per_totals = 8, .census_page_blocks = 16, .smallest_census = 16});
    ingest::LiveHeap& heap = in.open_heap("malloc", HeapKind::kMalloc);
    const SiteId site = in.site(heap.id(), {"main"});
    constexpr uint64_t kOld = 1000;
    constexpr uint64_t kAsked = 3;
    for (uint64_t block = 0; block < kOld + kAsked; ++block) {
        in.at(block < kOld ? 0 : 10, {});
        in.allocate(heap, block, 1, site);
    }
    for (uint64_t round = 0; round < 8 * kOld; ++round) {
        in.at(100 + round, {});
        in.allocate(heap, 10'000 + round, 1, site);
        if (round >= 20) in.free(heap, 10'000 + round - 20);
        if (round % 8 == 0) in.free(heap, round / 8);
        if (round == 7000) in.free(heap, kOld + 1);
    }
    in.free(heap, kOld + 2);
    const auto trace = in.finish();
    for (const std::string more : {"", " AND live_at = 0.00005"}) {
        EXPECT_THAT(
            sorted(
                ask(*trace, "SELECT address, end_seconds FROM blocks WHERE begin_seconds = 0.00001" + more)),
            ElementsAre("1000|", "1001|7100", "1002|8099"));
    }
}

TEST(Sql, ABoundedQueryReadsLittleOfALongTrace) {
    TraceBuilder in(
        {.chunk_rows = 16, .chunks_per_totals = 8, .census_page_blocks = 16, .smallest_census = 16});
    ingest::LiveHeap& heap = in.open_heap("malloc", HeapKind::kMalloc);
    const SiteId site = in.site(heap.id(), {"main"});
    constexpr uint64_t kBlocks = 4000;
    for (uint64_t block = 0; block < kBlocks; ++block) {
        in.at(10 * block, {});
        in.allocate(heap, block, 1, site);
        if (block >= 22) in.free(heap, block - 20);
    }
    in.free(heap, 1);
    const auto trace = in.finish();
    const std::string path = fmt::format("{}memreel-sql-{}", testing::TempDir(), ::getpid());
    File(path, O_WRONLY | O_CREAT | O_TRUNC).write_at(0, in.read());
    {
        const store::Trace logged(store::with_read_log(store::open_storage(path)));
        EXPECT_THAT(
            sorted(ask(logged, "SELECT address, end_seconds FROM blocks WHERE begin_seconds < 0.000025")),
            ElementsAre("0|", "1|39990", "2|220"));
        EXPECT_THAT(ask(logged, "SELECT count(*) FROM events WHERE seconds = 0.02"), ElementsAre("2"));
    }
    const std::string log = File(path + ".log", O_RDONLY).read_at(0, 1 << 20);
    for (const std::string& made : {path, path + ".log"}) ::unlink(made.c_str());
    size_t sections = 0;
    for (size_t at = 0; (at = log.find("Section:", at)) != std::string::npos; ++at) ++sections;
    EXPECT_THAT(sections, testing::AllOf(testing::Gt(0), testing::Lt(trace->chunks().size() / 5)));
}

}  // namespace
}  // namespace memreel::test
