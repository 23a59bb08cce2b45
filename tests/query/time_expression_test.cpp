// The durations and times that users type.

#include "base/duration.hpp"
#include "query/seek/moment.hpp"
#include "support/errors.hpp"
#include "support/trace_builder.hpp"

namespace memreel::test {
namespace {

TEST(Durations, HaveUnitsAndAreExact) {
    for (const auto& [text, microseconds] : std::map<std::string, int64_t>{{"200ms", 200'000},
                                                                           {"0.3", 300'000},
                                                                           {" 30 S ", 30'000'000},
                                                                           {"10min", 600'000'000},
                                                                           {"2h", 7'200'000'000},
                                                                           {"1h30m", 5'400'000'000},
                                                                           {"3d", 259'200'000'000},
                                                                           {"850 µs", 850},
                                                                           {"1e-3", 1000},
                                                                           {"999ns", 0}}) {
        EXPECT_EQ(parse_duration(text).count(), microseconds) << text;
    }
}

TEST(Durations, BadOnesAreExplained) {
    for (const char* text : {"", "s", "-1s", "1h30", "1 2", "10 parsecs", "1e", "1e999", "inf", "1.2.3"})
        EXPECT_THAT([&] { parse_duration(text); }, fails_with("is not a duration")) << text;
    EXPECT_THAT([] { parse_duration("0,5s"); }, fails_with("with a point"));
    EXPECT_THAT([] { parse_duration("1e30h"); }, fails_with("too long"));
}

// A trace that begins on 2026-03-01 at 23:00 UTC, and has one event after each minute.
class Times : public testing::Test {
protected:
    void record(int minutes, uint64_t start_unix_seconds = 1'772'406'000) {
        TraceBuilder builder({},
                             {.command = {"app"}, .start_unix_microseconds = start_unix_seconds * 1'000'000});
        Ticks time = 0;
        for (int minute = 0; minute < minutes; ++minute) {
            builder.at(time += 60'000'000, ThreadId::kUnknown);
            builder.note({.kind = NoteKind::kMark, .text = "minute"});
        }
        trace_ = builder.finish({.kind = EndKind::kExit, .time = time});
    }
    uint64_t minutes_at(const char* text) const {
        return query::resolve_time(*trace_, text, {*trace_, ""}).events;
    }
    auto resolving(const char* text) const {
        return [this, text] { minutes_at(text); };
    }

private:
    std::unique_ptr<store::Trace> trace_;
};

TEST_F(Times, CountFromEitherEnd) {
    record(120);
    EXPECT_EQ(minutes_at("1h"), 60);
    EXPECT_EQ(minutes_at("start+10min"), 10);
    EXPECT_EQ(minutes_at("END - 30s"), 119);
    EXPECT_EQ(minutes_at("end-3d"), 0);
    EXPECT_EQ(minutes_at("start+1e99h"), 120);
    for (const char* text : {"end+1s", "start-1s", "end-", "end-peak"})
        EXPECT_THAT(resolving(text), fails_with("is not a time")) << text;
    EXPECT_THAT(resolving("0,5"), fails_with("with a point"));
}

TEST_F(Times, EventsMayBeGroupedAsPrinted) {
    record(1500);
    EXPECT_EQ(minutes_at("@1,234"), 1234);
    EXPECT_THAT(resolving("@12,34"), fails_with("is not a time"));
}

TEST_F(Times, OfDayFollowTheClockPastMidnight) {
    record(120);
    EXPECT_EQ(minutes_at("23:30 UTC"), 30);
    EXPECT_EQ(minutes_at("00:04:59.999 UTC"), 64);
    EXPECT_EQ(minutes_at("2026-03-02T00:05:00 UTC"), 65);
    EXPECT_EQ(minutes_at("22:59:30 UTC"), 0);
    EXPECT_THAT(resolving("14:05:30 UTC"), fails_with("from 2026-03-01 23:00:00 to 2026-03-02 01:00:00 UTC"));
    EXPECT_THAT(resolving("25:00"), fails_with("is not a time"));
}

TEST_F(Times, OfDayNeedTheDateIfTheyRepeat) {
    record(1500);
    EXPECT_THAT(resolving("23:30 UTC"), fails_with("as in '2026-03-01 23:30:00'"));
    EXPECT_EQ(minutes_at("2026-03-02 23:30 UTC"), 1470);
    EXPECT_EQ(minutes_at("12:00 UTC"), 780);
}

TEST_F(Times, OfDayNeedTheStartOfTheTrace) {
    record(1, 0);
    EXPECT_THAT(resolving("00:00:30"), fails_with("does not say when it began"));
}

}  // namespace
}  // namespace memreel::test
