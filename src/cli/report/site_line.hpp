#pragma once

#include "query/sites/main_callers.hpp"

namespace memreel::cli {

// `load_level level.cpp:42 ← main`, printable and at most `width` columns. Callers get the room that is left.
// One through which only a part came has its share, as in `← parse (62%)`. The site is followed by
// the library's function that it called, as in `load app.py:7 → read_csv`.
std::string site_line(const store::FrameConverter& frames, const store::Location& allocation_site,
                      const query::MainCallers& way, size_t width);

// For the callers of a single stack.
inline std::string site_line(const store::FrameConverter& frames, const store::Location& allocation_site,
                             std::span<const store::NameId> callers, size_t width) {
    return site_line(frames, allocation_site, query::MainCallers{{callers.begin(), callers.end()}}, width);
}

}  // namespace memreel::cli
