#include "cli/report/site_line.hpp"

#include "cli/text/terminal.hpp"
#include "names/short_name.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kNarrowestCaller = 16;

std::string name_of(const store::FrameConverter& frames, store::NameId function) {
    return function == store::NameId::kNone ? "[no stack]" : printable(names::short_name(frames[function]));
}

std::string place_of(const store::FrameConverter& frames, const store::Location& location, size_t width) {
    const std::string& path = frames[location.file];
    if (path.empty()) return "";
    const std::string file = printable(path.substr(path.find_last_of("/\\") + 1));
    return " " + fit_end(location.line == 0 ? file : fmt::format("{}:{}", file, location.line), width);
}

}  // namespace

std::string site_line(const store::FrameConverter& frames, const store::Location& allocation_site,
                      const query::MainCallers& way, size_t width) {
    const std::string place = place_of(frames, allocation_site, width * 2 / 5);
    const std::string name = fit(name_of(frames, allocation_site.function), width - width_of(place));
    size_t room = width - width_of(name) - width_of(place);
    std::string chain;
    if (!way.library_call.empty() && room >= kNarrowestCaller) {
        chain = fit(" → " + printable(names::short_name(way.library_call)), room);
        room -= width_of(chain);
    }
    store::NameId callee = allocation_site.function;
    int shown_percent = 100;
    for (size_t index = 0; index < way.callers.size(); ++index) {
        const store::NameId caller = way.callers[index];
        // A function is named once in a row, though recursion or a split by the compiler repeats it.
        if (std::exchange(callee, caller) == caller) continue;
        // Below `main` every program is the same.
        if (frames[allocation_site.function] == "main") break;
        // Rounded down, so that nearly all does not pass for all.
        const int percent =
            way.caller_shares.empty() ? 100 : static_cast<int>(100 * way.caller_shares[index] + 1e-9);
        const std::string share =
            std::exchange(shown_percent, percent) == percent ? "" : fmt::format(" ({}%)", percent);
        const std::string whole = " ← " + name_of(frames, caller);
        if (room < std::min(width_of(whole), kNarrowestCaller) + share.size()) break;
        chain += fit(whole, room - share.size()) + share;
        room -= std::min(room, width_of(whole) + share.size());
        if (frames[caller] == "main") break;
    }
    return name + styled(Style::kCyan, place) + styled(Style::kDim, chain);
}

}  // namespace memreel::cli
