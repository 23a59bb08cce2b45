#pragma once

#include <functional>
#include <span>
#include <vector>

#include "collector/machine.hpp"
#include "collector/residency/page_scanner.hpp"

namespace memreel::collector {

// Reads single words of a process that is standing still. It reads ahead while the addresses stay close, and
// never touches a page that is not populated.
class WordReader {
public:
    using Read = std::function<size_t(uint64_t address, void* out, size_t size)>;

    // `mappings` are in address order.
    WordReader(std::span<const ScannedMapping> mappings, Read read);

    // 0 if the address is not aligned, not populated or not readable.
    uint64_t at(uint64_t pointer) {
        const uint64_t address = without_tag(pointer);
        if (address % sizeof(uint64_t) != 0) return 0;
        if (address - loaded_.begin >= loaded_.size() && !load(address)) [[unlikely]] {
            return 0;
        }
        return words_[(address - loaded_.begin) / sizeof(uint64_t)];
    }
    // The first populated address from this one on, or UINT64_MAX.
    uint64_t next_populated(uint64_t address) const;

    // Calls `visit(address, word)` for the aligned words of a range that are not 0.
    void for_each_word(Range range, const std::function<void(uint64_t, uint64_t)>& visit);

private:
    bool load(uint64_t address);

    Read read_;
    std::vector<Range> runs_;
    std::vector<uint64_t> words_;
    Range loaded_;
    uint64_t window_bytes_ = kMinPageSize;
};

}  // namespace memreel::collector
