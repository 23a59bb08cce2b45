#pragma once

#include <optional>
#include <string>

#include "base/file.hpp"

namespace memreel::memtrace {

// The string or stack table of an .mtrace file, read an entry at a time.
class TableReader {
public:
    // `offset` is 0 for a table that was never written. An entry has up to `max_length` units.
    TableReader(const File& file, uint64_t offset, size_t unit_bytes, size_t max_length);

    // Nothing if the entry is missing, damaged or too long. Ask for each entry once.
    std::optional<std::string> read(uint64_t index);

private:
    const File& file_;
    uint64_t offset_;
    size_t unit_bytes_;
    size_t max_length_;
    uint64_t count_ = 0;
    uint64_t budget_;  // entries that share their data must not make a small file take long
};

}  // namespace memreel::memtrace
