#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collector/residency/page_scanner.hpp"

namespace memreel::collector {

inline constexpr char kEndedFirst[] = "the program ended first";

// Reads the memory of a process that is standing still.
//
// It goes through /proc/PID/mem. process_vm_readv would be quicker, but it pins the pages that it reads, and
// so makes a forked process copy those that it shares.
class ProcessMemory {
public:
    // Finding the populated pages takes long in a large process. If they are not listed, no mapping has runs.
    enum class Pages : bool { kUnlisted, kListed };

    // `thread` is any live thread of the process. Throws an Error that gives the reason.
    explicit ProcessMemory(uint32_t thread, Pages pages = Pages::kListed);

    // In address order. Their runs are the pages that are resident or swapped: any other page is zero, or is
    // as its file has it, and so points to no block.
    const std::vector<ScannedMapping>& mappings() const { return mappings_; }
    const ScannedMapping* mapping_at(uint64_t address) const;
    bool is_populated(uint64_t address) const;

    // Returns the number of bytes read, which is short where a page cannot be read.
    size_t read(uint64_t address, void* out, size_t size) const;
    template <class Value>
    std::optional<Value> read(uint64_t address) const {
        Value value;
        return read(address, &value, sizeof value) == sizeof value ? std::optional(value) : std::nullopt;
    }
    std::string read_text(uint64_t address, size_t max_size) const;

    // False once the process has ended or has run another program.
    bool is_alive() const;

private:
    Descriptor memory_;
    std::vector<ScannedMapping> mappings_;
};

// Hands out the populated memory of given ranges in large reads. Quick if addresses mostly ascend.
class MemoryWindow {
public:
    struct Piece {
        uint64_t address = 0;
        std::span<const char> bytes;  // valid until the next call
    };

    // `wanted` is in address order, and covers all that will be asked for.
    MemoryWindow(const ProcessMemory& memory, const std::vector<Range>& wanted);

    // The first stretch of populated bytes in `range`, or an empty one. A stretch ends with the range or
    // with a page, so it never splits a word.
    Piece first_in(Range range) {
        if (range.begin >= loaded_.begin && range.end <= loaded_.end) [[likely]] {
            return {range.begin, {&buffer_[range.begin - loaded_.begin], range.size()}};
        }
        return load_first_in(range);
    }

    uint64_t unreadable_bytes() const { return unreadable_bytes_; }

private:
    Piece load_first_in(Range range);

    const ProcessMemory& memory_;
    std::vector<Range> runs_;
    std::unique_ptr<char[]> buffer_;
    Range loaded_;
    uint64_t unreadable_bytes_ = 0;
};

}  // namespace memreel::collector
