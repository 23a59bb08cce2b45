#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ring/python.hpp"

namespace memreel::collector {

// The line of each instruction of one Python code object.
class PythonLines {
public:
    // Takes any bytes. A table that is cut short gives the later instructions no line.
    PythonLines(ring::LineFormat format, std::string_view table, uint32_t first_line);

    // `offset` is in bytes of bytecode, and is negative before the first instruction. Returns 0 for an
    // instruction that the compiler has added on its own, and that has no line.
    uint32_t line_at(int32_t offset) const;

private:
    // The instructions from the end of the run before.
    struct Run {
        uint32_t end;
        uint32_t line;
    };

    void add_run(uint64_t bytes, int64_t line);
    void read_steps(std::string_view table);
    void read_ranges(std::string_view table);
    void read_locations(std::string_view table);

    uint32_t first_line_;
    std::vector<Run> runs_;
};

}  // namespace memreel::collector
