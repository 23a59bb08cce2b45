#include "query/seek/time_of_day.hpp"

#include <absl/time/time.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "query/seek/moment.hpp"

namespace memreel::query {
namespace {

// A time from a log is rounded, so one that is this near to the trace means its start or its end. One that
// is further off is more likely from another time zone.
constexpr absl::Duration kClockSlack = absl::Minutes(1);

// What a clock on the wall shows, in no time zone.
struct ClockReading {
    absl::CivilSecond second;
    absl::Duration fraction;
    bool has_date = false;
};

std::optional<ClockReading> parse_clock_reading(std::string_view text) {
    // Abseil also reads words such as `infinite-past`.
    if (text.find(':') == std::string_view::npos) return std::nullopt;
    for (const std::string date : {"", "%E4Y-%m-%d ", "%E4Y-%m-%d%ET"}) {
        for (const char* clock : {"%H:%M:%E*S", "%H:%M"}) {
            absl::Time time;
            if (!absl::ParseTime(date + clock, std::string(text), &time, nullptr)) continue;
            const absl::TimeZone::CivilInfo shown = absl::UTCTimeZone().At(time);
            return ClockReading{shown.cs, shown.subsecond, !date.empty()};
        }
    }
    return std::nullopt;
}

// When the clock showed this, from `first` to `last`. It stops at the second occurrence.
std::vector<absl::Time> occurrences(const ClockReading& reading, absl::Time first, absl::Time last,
                                    absl::TimeZone zone) {
    std::vector<absl::Time> found;
    absl::CivilDay day = reading.has_date ? absl::CivilDay(reading.second) : absl::ToCivilDay(first, zone);
    const absl::CivilDay last_day = reading.has_date ? day : absl::ToCivilDay(last, zone);
    for (; day <= last_day && found.size() < 2; ++day) {
        const absl::CivilSecond second(day.year(), day.month(), day.day(), reading.second.hour(),
                                       reading.second.minute(), reading.second.second());
        // When summer time ends, an hour repeats. The earlier one is taken if the trace has both.
        const absl::TimeZone::TimeInfo times = zone.At(second);
        const absl::Time time =
            (times.pre + reading.fraction >= first ? times.pre : times.post) + reading.fraction;
        if (time >= first && time <= last) found.push_back(time);
    }
    return found;
}

}  // namespace

std::optional<Ticks> parse_time_of_day(const store::Trace& trace, std::string_view text) {
    constexpr std::string_view kUtc = " utc";
    const bool is_utc = text.ends_with(kUtc);
    if (is_utc) text.remove_suffix(kUtc.size());
    const std::optional<ClockReading> reading = parse_clock_reading(text);
    if (!reading) return std::nullopt;
    const Process& process = trace.process();
    if (process.start_unix_microseconds == 0)
        throw Error("'{}' is a time of day, and the trace does not say when it began; use one such as 1.5s",
                    text);

    const absl::TimeZone zone = is_utc ? absl::UTCTimeZone() : absl::LocalTimeZone();
    const absl::Time origin = absl::UnixEpoch() + absl::Microseconds(process.start_unix_microseconds);
    const absl::Time first = origin + absl::Seconds(trace.seconds(start_of(trace).time));
    const absl::Time last = origin + absl::Seconds(trace.seconds(trace.current_until()));
    const auto shown = [&](absl::Time time) { return absl::FormatTime("%Y-%m-%d %H:%M:%S", time, zone); };

    const std::vector<absl::Time> found =
        occurrences(*reading, first - kClockSlack, last + kClockSlack, zone);
    if (found.empty()) {
        throw Error("{} is not in the trace, which goes from {} to {} {}; TZ sets the time zone", text,
                    shown(first), shown(last), absl::FormatTime("%Z", last, zone));
    }
    if (found.size() > 1) {
        throw Error("{} is ambiguous, as the trace has it on several days; add the date, as in '{}'", text,
                    shown(found.front()));
    }
    __extension__ using Wide = unsigned __int128;
    const Wide microseconds = std::max<int64_t>(absl::ToInt64Microseconds(found.front() - origin), 0);
    return static_cast<Ticks>(
        std::min<Wide>(microseconds * process.ticks_per_second / std::micro::den, UINT64_MAX));
}

}  // namespace memreel::query
