#include "collector/python/line_table.hpp"

#include <algorithm>

namespace memreel::collector {
namespace {

// The kinds of entries in a table of locations. Those below kSameLine also stay on the line.
enum LocationKind : uint8_t { kSameLine = 10, kNoColumns = 13, kLongForm = 14, kNoLocation = 15 };

// Six bits to a byte, lowest first, with bit 6 set in all bytes but the last. The lowest bit is the sign.
int64_t read_line_delta(std::string_view bytes) {
    int64_t value = 0;
    for (size_t at = 0; at < std::min<size_t>(bytes.size(), 6); ++at) {
        value |= int64_t{bytes[at] & 63} << 6 * at;
        if ((bytes[at] & 64) == 0) break;
    }
    return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

}  // namespace

PythonLines::PythonLines(ring::LineFormat format, std::string_view table, uint32_t first_line)
    : first_line_(first_line) {
    switch (format) {
        case ring::LineFormat::kSteps: read_steps(table); break;
        case ring::LineFormat::kRanges: read_ranges(table); break;
        case ring::LineFormat::kLocations: read_locations(table); break;
    }
}

uint32_t PythonLines::line_at(int32_t offset) const {
    if (offset < 0) return first_line_;
    const auto run = std::ranges::upper_bound(runs_, static_cast<uint32_t>(offset), {}, &Run::end);
    return run != runs_.end() ? run->line : 0;
}

void PythonLines::add_run(uint64_t bytes, int64_t line) {
    if (bytes == 0) return;
    const Run run{
        static_cast<uint32_t>(std::min<uint64_t>((runs_.empty() ? 0 : runs_.back().end) + bytes, UINT32_MAX)),
        static_cast<uint32_t>(std::clamp<int64_t>(line, 0, INT32_MAX))};
    if (!runs_.empty() && runs_.back().line == run.line) runs_.pop_back();
    runs_.push_back(run);
}

// Pairs of bytes: after so many bytes of code, the line changes by so much.
void PythonLines::read_steps(std::string_view table) {
    int64_t line = first_line_;
    for (; table.size() >= 2; table.remove_prefix(2)) {
        add_run(static_cast<uint8_t>(table[0]), line);
        line += static_cast<int8_t>(table[1]);
    }
    add_run(UINT32_MAX, line);
}

// Pairs of bytes: the next so many bytes of code are so many lines further on, or have no line.
void PythonLines::read_ranges(std::string_view table) {
    int64_t line = first_line_;
    for (; table.size() >= 2; table.remove_prefix(2)) {
        const bool has_line = static_cast<int8_t>(table[1]) != INT8_MIN;
        if (has_line) line += static_cast<int8_t>(table[1]);
        add_run(static_cast<uint8_t>(table[0]), has_line ? line : 0);
    }
}

// Only the first byte of an entry has its top bit set. Four bits of kind follow, and three for the number of
// instructions less one. So the columns in the other bytes need not be understood.
void PythonLines::read_locations(std::string_view table) {
    int64_t line = first_line_;
    for (size_t at = 0; at < table.size(); ++at) {
        const auto head = static_cast<uint8_t>(table[at]);
        if ((head & 128) == 0) continue;
        const int kind = head >> 3 & 15;
        if (kind == kNoColumns || kind == kLongForm) {
            line += read_line_delta(table.substr(at + 1));
        } else if (kind > kSameLine && kind != kNoLocation) {
            line += kind - kSameLine;
        }
        add_run(2 * (uint64_t{head & 7U} + 1), kind == kNoLocation ? 0 : line);
    }
}

}  // namespace memreel::collector
