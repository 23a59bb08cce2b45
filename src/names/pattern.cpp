#include "names/pattern.hpp"

namespace memreel::names {

bool matches_pattern(std::string_view pattern, std::string_view text) {
    bool at_start = pattern.starts_with('^');
    if (at_start) pattern.remove_prefix(1);
    const bool at_end = pattern.ends_with('$');
    if (at_end) pattern.remove_suffix(1);

    // The stars cut the pattern into pieces. Matching each piece at its earliest place leaves the most room
    // for the rest, so there is no need to backtrack.
    for (;; at_start = false) {
        const size_t star = pattern.find('*');
        const std::string_view piece = pattern.substr(0, star);
        const bool is_last = star == std::string_view::npos;
        if (is_last && at_end) return at_start ? text == piece : text.ends_with(piece);
        const size_t position = (at_start ? text.substr(0, piece.size()) : text).find(piece);
        if (position == std::string_view::npos) return false;
        if (is_last) return true;
        text.remove_prefix(position + piece.size());
        pattern.remove_prefix(star + 1);
    }
}

}  // namespace memreel::names
