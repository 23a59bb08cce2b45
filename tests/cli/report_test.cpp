#include "cli/report/report.hpp"

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "export/folded.hpp"
#include "query/summary/overview.hpp"
#include "support/trace_builder.hpp"

namespace memreel::cli {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

class Reporting : public testing::Test {
protected:
    void allocate(ingest::LiveHeap& from, uint64_t address, uint64_t size,
                  const std::vector<std::string>& stack) {
        in.allocate(from, address, size, in.site(from.id(), stack));
    }

    static std::string text_of(const store::Trace& trace, query::ReportQuestion question = {},
                               size_t width = 120) {
        const ReportLayout layout{width};
        question.chart_columns = chart_columns(trace, layout);
        return report_text(trace, query::report_on(trace, question), layout);
    }

    test::TraceBuilder in;
    ingest::LiveHeap& heap = in.open_heap("malloc", HeapKind::kMalloc);
};

TEST_F(Reporting, SiteIsItsAllocationSiteWithTheCallersOfMostOfIt) {
    allocate(heap, 0x100, 70, {"main", "load", "parse", "xmalloc"});
    allocate(heap, 0x200, 30, {"main", "save", "parse"});
    allocate(heap, 0x300, 5, {"main"});
    in.free(heap, 0x100);
    const auto trace = in.finish();
    const std::string text = text_of(*trace);
    EXPECT_THAT(text,
                ContainsRegex(
                    "peak: 105 B in 3 blocks\n +95.2% +100 B +2×  parse app.c:3 ← load \\(70%\\) ← main\n"));
    EXPECT_THAT(text,
                ContainsRegex("end: 35 B in 2 blocks\n +85.7% +30 B +1×  parse app.c:3 ← save ← main\n"));
    EXPECT_THAT(text, ContainsRegex("66.7% +100 B +2×  parse app.c:3\n"));
    EXPECT_THAT(text_of(*trace, {.wrappers = {"parse"}}), HasSubstr("1×  load app.c:2"));
}

TEST_F(Reporting, SaysWhenAFilterLeavesNothing) {
    allocate(heap, 0x100, 70, {"main", "load"});
    const auto trace = in.finish();
    query::ReportQuestion question;
    question.focus = {"save"};
    EXPECT_THAT(text_of(*trace, question), HasSubstr("No block matches."));
    question.focus = {"load"};
    EXPECT_THAT(text_of(*trace, question), HasSubstr("Peak 70 B"));
}

TEST_F(Reporting, AFunctionIsNamedOnceInARowOfCallers) {
    allocate(heap, 0x100, 70, {"main", "walk", "walk", "visit", "visit"});
    const auto trace = in.finish();
    EXPECT_THAT(text_of(*trace), HasSubstr("visit app.c:3 ← walk ← main\n"));
}

TEST_F(Reporting, ResidentLineSaysWhenItIsNotAboutTheHeapsPeak) {
    const auto sample = [&](Ticks time, uint64_t pages) {
        const Range range = Range::sized(0x10000, pages * kMinPageSize);
        in.write_residency(time, {{AreaKind::kBreak, "", range.size(), 0, {range}}});
    };
    allocate(heap, 0x10000, 8 * kMinPageSize, {"main"});
    sample(1'000'000, 8);
    in.free(heap, 0x10000);
    sample(2'000'000, 9);
    const auto trace = in.finish();
    EXPECT_THAT(text_of(*trace),
                HasSubstr("Resident 36.0 KiB at most, at 2.000 s: 0 B heap, 36.0 KiB free pages kept by"));
}

TEST_F(Reporting, HeapsAndAnomaliesAreExplained) {
    allocate(heap, 0x1000, 4096, {"main"});
    ingest::LiveHeap& pool = in.create_heap("pool", HeapKind::kCustom, {});
    allocate(in.create_heap("apart", HeapKind::kCustom, {}), 0x9000, 1, {"main"});
    for (const uint64_t address : {0x1000, 0x1040}) allocate(pool, address, 64, {"main"});
    for (int i = 0; i < 2; ++i) in.free(pool, 0x77, in.stack({"main", "sloppy"}));
    in.destroy_heap(pool, {});
    const auto trace = in.finish();
    const std::string text = text_of(*trace);
    EXPECT_THAT(text, HasSubstr("carved from malloc; 2 blocks (128 B) ended when it was destroyed"));
    EXPECT_THAT(text, ContainsRegex("apart +1 B +0 s +1 B +1\n"));
    EXPECT_THAT(text,
                ContainsRegex("2× free of an address that is not live in pool, first 0x77 at 0 s\n +sloppy"));
    EXPECT_EQ(query::report_on(*trace, {.heap = "pool"}).at_peak.total.bytes, 128);
}

TEST_F(Reporting, ManyLongSitesFitTheScreen) {
    for (uint64_t site = 0; site < 100; ++site) {
        in.at(site, {});
        allocate(heap, site << 20, site << 10, {std::string(200, 'c'), std::string(3 * site + 1, 'f')});
    }
    const auto trace = in.finish();
    for (const size_t width : {80, 120}) {
        const std::vector<std::string> lines = absl::StrSplit(text_of(*trace, {}, width), '\n');
        EXPECT_LE(lines.size(), 51);
        for (const std::string& line : lines) EXPECT_LE(width_of(line), width) << line;
    }
}

TEST_F(Reporting, ManyHeapsAndAnomaliesFitTheScreen) {
    for (uint64_t index = 1; index <= 20; ++index) {
        in.at(index, {});
        const std::string name = fmt::format("f{}", index);
        ingest::LiveHeap& pool = in.create_heap(name, HeapKind::kCustom, {});
        for (const uint64_t address : {index << 20, index << 21})
            allocate(pool, address, index, {"main", name});
        for (int time = 0; time < 2; ++time) in.free(pool, index << 20);
    }
    const std::string text = text_of(*in.finish());
    EXPECT_LE(std::ranges::count(text, '\n'), 50) << text;
    EXPECT_THAT(text, HasSubstr("A double free"));
}

TEST_F(Reporting, CurveHasTheHighestLevelOfEachSpan) {
    in.at(15, {});
    allocate(heap, 0, 10, {});
    in.at(35, {});
    allocate(heap, 16, 90, {});
    in.free(heap, 16);
    in.at(55, {});
    in.free(heap, 0);
    const auto trace = in.finish({.time = 80});
    EXPECT_THAT(query::report_on(*trace, {.chart_columns = 8}).levels,
                ElementsAre(0, 10, 10, 100, 10, 10, 0, 0));
}

TEST_F(Reporting, CutInsideAnEventCountsNoneOfIt) {
    for (uint64_t block = 0; block < 20; ++block) allocate(heap, 16 * block, 1, {});
    in.reset_heap(heap, {});
    const auto whole = in.finish();
    const test::ScratchFile cut(in.read().substr(0, whole->chunks().back().section->offset));
    const store::Trace trace(cut.path());
    ASSERT_GT(trace.steps(), 20);
    EXPECT_EQ(query::overview_of(trace).end_bytes, 20);
    const std::string text = text_of(trace);
    EXPECT_THAT(text, HasSubstr("20 B at the end"));
    EXPECT_THAT(text, HasSubstr("cut short"));
}

TEST_F(Reporting, FoldedNamesCannotBreakTheFormat) {
    allocate(heap, 0x100, 7, {"main", "drop<[u8; 4]>", "line\n 12"});
    allocate(heap, 0x200, 5, {"main"});
    allocate(heap, 0x300, 3, {});
    const auto trace = in.finish();
    const std::string path = fmt::format("{}memreel-folded-{}", testing::TempDir(), ::getpid());
    OutputFile out(path);
    const query::HeapSelection heaps(*trace, "");
    exports::write_folded(
        {.trace = *trace, .heaps = heaps, .at = query::end_of(*trace), .selection = {*trace, {heaps}}}, out);
    out.commit();
    EXPECT_EQ(File(path, O_RDONLY).read_at(0, 1000),
              "main 5\nmain;drop<[u8: 4]>;line\\x0a_12 7\n[no stack] 3\n");
    ::unlink(path.c_str());
}

}  // namespace
}  // namespace memreel::cli
