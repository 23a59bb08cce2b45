#include "collector/old_heap/word_reader.hpp"

#include <algorithm>

namespace memreel::collector {
namespace {

constexpr uint64_t kMaxReadAhead = 128 << 10;

}  // namespace

WordReader::WordReader(std::span<const ScannedMapping> mappings, Read read)
    : read_(std::move(read)), words_(kMaxReadAhead / sizeof(uint64_t)) {
    for (const ScannedMapping& mapping : mappings)
        runs_.insert(runs_.end(), mapping.runs.begin(), mapping.runs.end());
}

uint64_t WordReader::next_populated(uint64_t address) const {
    const auto run = std::ranges::upper_bound(runs_, address, {}, &Range::end);
    return run == runs_.end() ? UINT64_MAX : std::max(address, run->begin);
}

void WordReader::for_each_word(Range range, const std::function<void(uint64_t, uint64_t)>& visit) {
    constexpr uint64_t kWord = sizeof(uint64_t);
    for (uint64_t address = next_populated((range.begin + kWord - 1) & -kWord); address < range.end;
         address = next_populated(address + kWord)) {
        if (const uint64_t word = at(address); word != 0) visit(address, word);
    }
}

bool WordReader::load(uint64_t address) {
    const auto run = std::ranges::upper_bound(runs_, address, {}, &Range::end);
    if (run == runs_.end() || address < run->begin) return false;
    // A free list is as likely to run backward as forward.
    const bool is_near = address + kMinPageSize >= loaded_.begin && address < loaded_.end + kMinPageSize;
    window_bytes_ = is_near ? std::min(2 * window_bytes_, kMaxReadAhead) : kMinPageSize;
    const Range window = Range::sized(address & -window_bytes_, window_bytes_).clipped_to(*run);
    loaded_ =
        Range::sized(window.begin, read_(window.begin, words_.data(), window.size()) & -sizeof(uint64_t));
    return address < loaded_.end;
}

}  // namespace memreel::collector
