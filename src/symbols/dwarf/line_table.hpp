#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "symbols/range_index.hpp"

namespace memreel::symbols {

// Maps the addresses of one compilation unit to files and lines. libdw has such a table too, but it sorts all
// rows together: those of a function that --gc-sections discarded then land among the live ones, and give
// wrong lines. This table keeps each sequence, which is a run of contiguous code, apart.
class LineTable {
public:
    struct Row {
        uint64_t address = 0;
        uint32_t file = 1;  // index in the unit's file table
        uint32_t line = 1;
    };

    LineTable() = default;
    // Skips sequences below `code_start`. Throws if the line program is damaged.
    LineTable(std::string_view debug_line, uint64_t offset, uint64_t code_start);

    const Row* find(uint64_t address) const;

private:
    void end_sequence(uint64_t end, uint64_t code_start);

    std::vector<Row> open_rows_;
    std::vector<std::vector<Row>> sequences_;
    RangeIndex<size_t> index_;
};

}  // namespace memreel::symbols
