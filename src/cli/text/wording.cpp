#include "cli/text/wording.hpp"

#include <absl/strings/ascii.h>

#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
#include "names/pattern.hpp"
#include "names/short_name.hpp"

namespace memreel::cli {

std::string describe_stamp(const store::Trace& trace, Ticks time, uint64_t event) {
    return fmt::format("{}, @{}", format_seconds(trace.seconds(time)), event);
}

std::string describe_moment(const store::Trace& trace, std::string_view expression,
                            const query::Moment& moment) {
    const std::string lower = absl::AsciiStrToLower(std::string(expression));
    const std::string stamp = describe_stamp(trace, moment.time, moment.events);
    if (lower.starts_with("mark:")) return fmt::format("{} ({})", printable(expression), stamp);
    if (lower == "peak" || lower == "start" || lower == "end")
        return fmt::format("the {} ({})", lower, stamp);
    return fmt::format("@{} ({})", moment.events, format_seconds(trace.seconds(moment.time)));
}

std::string describe_process(const query::ProcessLabel& process) {
    constexpr size_t kMaxCommandWidth = 80;
    return (process.is_fork ? "a fork of " : "") + fit(shell_words(process.command), kMaxCommandWidth);
}

std::string describe_line(std::string_view file, uint32_t line) {
    const std::string name = printable(file.substr(file.find_last_of("/\\") + 1));
    return name.empty() || line == 0 ? name : fmt::format("{}:{}", name, line);
}

std::string describe_location(const store::Trace& trace, const store::Location& location) {
    const store::FrameConverter& frames = trace.frames();
    if (location.function == store::NameId::kNone) return "(no stack)";
    const std::string function = printable(names::short_name(frames[location.function]));
    const std::string line = describe_line(frames[location.file], location.line);
    return line.empty() ? function : fmt::format("{} ({})", function, line);
}

const std::vector<std::string>& startup_functions() {
    static const std::vector<std::string> kPatterns = {
        "^_start$", "^__libc_start_", "^start_thread$", "^clone$", "^clone3$", "^__clone", "^__GI___clone"};
    return kPatterns;
}

std::vector<std::string> describe_callers(const store::Trace& trace,
                                          std::span<const store::Location> callers) {
    std::vector<std::string> lines;
    for (const store::Location& location : callers) {
        const std::string& function = trace.frames()[location.function];
        const auto starts_up = [&](const std::string& pattern) {
            return names::matches_pattern(pattern, function);
        };
        if (!lines.empty() && std::ranges::any_of(startup_functions(), starts_up)) break;
        lines.push_back(location == store::Location{} ? "…" : describe_location(trace, location));
        if (function == "main") break;
    }
    return lines;
}

}  // namespace memreel::cli
