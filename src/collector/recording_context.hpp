#pragma once

#include <atomic>
#include <map>

#include "collector/code/symbolizer.hpp"
#include "collector/record.hpp"
#include "collector/rings/clock.hpp"
#include "collector/rings/doorbell.hpp"
#include "collector/snapshot/symbol_cache.hpp"

namespace memreel::collector {

// What the images of one recording share.
struct RecordingContext {
    const RecordOptions& options;
    Destination& destination;
    std::string recorder;       // as the loader knows it
    std::string recorder_file;  // as the kernel does
    ring::Options ring_options;
    uint64_t id = 0;
    Clock::Instant start = std::chrono::steady_clock::now();
    std::atomic<uint64_t> images = 0;  // that have begun
    Doorbell doorbell;
    Symbolizer symbolizer;
    DataSymbolCache data_symbols;
    std::mutex unrecordable_mutex;
    std::map<std::pair<std::string, ring::SkipReason>, std::string> unrecordable;

    // Why the program cannot be recorded, or empty. The user is told the first time.
    std::string why_not_recorded(const std::string& path, ring::SkipReason skip_reason);
    // With what is the same for every image.
    Process new_process(Clock::Instant begins) const;
};

}  // namespace memreel::collector
