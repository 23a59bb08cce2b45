#include "cli/args/snapshot_moments.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/duration.hpp"
#include "base/error.hpp"

namespace memreel::cli {
namespace {

std::chrono::microseconds parse_snapshot_period(const std::string& text) {
    try {
        const std::chrono::microseconds period = parse_duration(text);
        if (period < std::chrono::milliseconds(1) || period > std::chrono::years(1))
            throw Error("the duration must be between 1ms and a year");
        return period;
    } catch (const Error& cause) {
        throw Error("--snapshot every: {}", cause.what());
    }
}

}  // namespace

collector::SnapshotOptions parse_snapshot_moments(const std::vector<std::string>& lists) {
    if (lists.empty()) return {};
    collector::SnapshotOptions options{.is_default = false, .at_exit = false};
    bool wants_any = false;
    for (const std::string& list : lists) {
        for (const absl::string_view piece : absl::StrSplit(list, ',')) {
            const std::string word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(piece));
            wants_any = wants_any || word != "none";
            if (word == "exit") {
                options.at_exit = true;
            } else if (word == "peak") {
                options.at_peak = true;
            } else if (word == "marks") {
                options.at_marks = true;
            } else if (word == "crash") {
                options.at_crash = true;
            } else if (word == "none") {
                options.is_off = true;
            } else if (word.starts_with("every:")) {
                options.period = parse_snapshot_period(word.substr(word.find(':') + 1));
            } else {
                throw Error("--snapshot: '{}' is not exit, peak, marks, crash, every:DURATION or none", word);
            }
        }
    }
    if (options.is_off && wants_any) throw Error("--snapshot: none cannot go with another moment");
    return options;
}

}  // namespace memreel::cli
