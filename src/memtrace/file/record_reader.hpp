#pragma once

#include <optional>

#include "memtrace/file/file_cursor.hpp"
#include "memtrace/file/file_layout.hpp"

namespace memreel::memtrace {

// Reads the event records of an .mtrace file, in order.
class RecordReader {
public:
    // There is no `version` if the footer is lost, and `end` is then only a guess. A record is accepted in
    // that case only if its back_distance matches the record before.
    RecordReader(const File& file, uint64_t end, std::optional<uint32_t> version, uint64_t ticks_per_second);

    // Returns false at the end, and at the first bytes that are not a whole record.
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
