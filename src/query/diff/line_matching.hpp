#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace memreel::query {

// A figure of one function, by the file and line that asked for the memory.
using LineTotals = std::map<std::pair<std::string, uint32_t>, uint64_t>;

struct LineChange {
    std::string file;  // as it is after, unless the line is gone
    uint32_t line = 0;
    uint64_t before = 0;
    uint64_t after = 0;

    bool grew() const { return after > before; }
    uint64_t distance() const { return grew() ? after - before : before - after; }
};

// Compares the lines of one function in two builds, and returns those that changed, the most first.
//
// An edit moves lines, but rarely changes their order. So they are paired in order. If one build has more of
// them, the pairing is taken that has the most equal figures, then the most equal line numbers, and then the
// least change.
std::vector<LineChange> diff_lines(const LineTotals& before, const LineTotals& after);

}  // namespace memreel::query
