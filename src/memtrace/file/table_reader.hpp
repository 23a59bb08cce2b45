#pragma once

#include <optional>
#include <string>

#include "base/file.hpp"

namespace memreel::memtrace {

// The string or stack table of an .mtrace file, read an entry at a time.
class TableReader {
public:
    // `offset` is 0 for a table that was never written. An entry's length counts units of `unit_bytes`, and
    // may be up to `max_length`.
    TableReader(const File& file, uint64_t offset, size_t unit_bytes, size_t max_length);

    // Returns nothing if the entry is missing, damaged or too long. Ask for each entry only once, as every
    // read counts against the budget.
    std::optional<std::string> read(uint64_t index);

private:
    const File& file_;
    uint64_t offset_;
    size_t unit_bytes_;
    size_t max_length_;
    uint64_t count_ = 0;
    // Bytes left to read; entries may share their data, so a small file could otherwise take very long.
    uint64_t budget_;
};

}  // namespace memreel::memtrace
