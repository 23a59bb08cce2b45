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
                      std::span<const store::NameId> callers, size_t width) {
    const std::string place = place_of(frames, allocation_site, width * 2 / 5);
    const std::string name = fit(name_of(frames, allocation_site.function), width - width_of(place));
    size_t room = width - width_of(name) - width_of(place);
    std::string chain;
    store::NameId callee = allocation_site.function;
    for (const store::NameId caller : callers) {
        // A function is named once in a row, though recursion or a split by the compiler repeats it.
        if (std::exchange(callee, caller) == caller) continue;
        // Below `main` every program is the same.
        if (frames[allocation_site.function] == "main") break;
        const std::string whole = " ← " + name_of(frames, caller);
        if (room < std::min(width_of(whole), kNarrowestCaller)) break;
        chain += fit(whole, room);
        room -= std::min(room, width_of(whole));
        if (frames[caller] == "main") break;
    }
    return name + styled(Style::kCyan, place) + styled(Style::kDim, chain);
}

}  // namespace memreel::cli
