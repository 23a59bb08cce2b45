#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "symbols/range_index.hpp"

namespace memreel::symbols {

// The rows of one unit's DWARF line program. libdw sorts all rows together, so those of a function that
// --gc-sections discarded land among the live ones and give wrong lines. Here sequences stay apart.
class LineTable {
public:
    struct Row {
        uint64_t address = 0;
        uint32_t file = 1;  // index in the unit's file table
        uint32_t line = 1;
    };

    LineTable() = default;
    // Skips sequences below `code_start`. An Error if the program is damaged.
    LineTable(std::string_view debug_line, uint64_t offset, uint64_t code_start);

    const Row* find(uint64_t address) const;

private:
    void end_sequence(uint64_t end, uint64_t code_start);

    std::vector<Row> open_rows_;
    std::vector<std::vector<Row>> sequences_;
    RangeIndex<size_t> index_;
};

}  // namespace memreel::symbols
