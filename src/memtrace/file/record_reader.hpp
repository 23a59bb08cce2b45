#pragma once

#include <optional>

#include "memtrace/file/file_cursor.hpp"
#include "memtrace/file/file_layout.hpp"

namespace memreel::memtrace {

// The event records of an .mtrace file, in order.
class RecordReader {
public:
    // Without a `version` the records are not known to end at `end`, and each must prove itself.
    RecordReader(const File& file, uint64_t end, std::optional<uint32_t> version, uint64_t ticks_per_second);

    // False at the end, and at the first bytes that are no whole record.
    bool next(Event& event);
    uint64_t position() const { return in_.position(); }
    uint64_t unread_bytes() const { return in_.remaining(); }

private:
    bool guess_names_heap(uint32_t code);

    FileCursor in_;
    bool trusted_;
    std::optional<bool> names_heap_;
    double ticks_per_second_;
    size_t previous_size_ = sizeof(TableOffsets);
};

}  // namespace memreel::memtrace
