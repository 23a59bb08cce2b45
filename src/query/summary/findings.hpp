#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/summary/report.hpp"

namespace memreel::query {

// Something in a report that is worth a closer look, and where to look.
struct Finding {
    enum class Kind : uint8_t {
        kOutOfMemory,    // `at`
        kFailedProcess,  // `trace`
        kAnomaly,        // `address`, `at`
        kLargerProcess,  // `trace`
        kPeak,           // `site`, `at`
        kResident,       // far more is resident than the heaps hold
        kLost,           // or may be, if the snapshot was too large to tell
        kHeld,
        kAllocations,  // `site`
        kNoSymbols,
    };

    Kind kind{};
    std::string sentence;  // not yet printable
    std::optional<Moment> at;
    std::optional<HotSite> site;
    uint64_t address = 0;
    std::string trace;
};

// At most one of each kind, in the order of the kinds.
std::vector<Finding> findings_of(const store::Trace& trace, const Report& report);

}  // namespace memreel::query
