// What each site is doing now, for a table that is refreshed while the trace grows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/growth/growth.hpp"

namespace memreel::query {

// Names an allocation site in any reading of a trace. Its ids may differ from one to the next.
struct SiteKey {
    std::string heap;
    std::string function;
    std::string file;
    uint32_t line = 0;

    bool operator==(const SiteKey&) const = default;
};

SiteKey key_of(const store::Trace& trace, const AllocationSite& site);

struct ActivityQuestion {
    std::string since = "start";
    std::string heap;
    std::vector<std::string> wrappers;
    std::optional<SiteKey> site;  // if given, the rows are the stacks of this site
};

struct SiteActivity : SiteGrowth {
    double allocations_per_second = 0;
    // How much of its blocks was resident at the latest scan of the pages, if there has been one.
    std::optional<uint64_t> resident_bytes;
};

struct Activity {
    double seconds = 0;  // that the growth and the rates are over
    Change total;
    double allocations_per_second = 0;
    std::optional<uint64_t> resident_bytes;  // of the whole process
    std::vector<SiteActivity> sites;         // the most growth first
};

// Answers the question for one reading of a trace after another.
class ActivityWatcher {
public:
    Activity look(const store::Trace& trace, const ActivityQuestion& question, const Progress& progress = {});

private:
    void update_resident(const store::Trace& trace, const HeapSelection& heaps, const Progress& progress);

    // Finding these visits every live block, so they are kept until there is a new scan.
    std::vector<uint64_t> resident_by_site_;
    // The time of that scan, and of the trace's start: the sites get new ids when a start is dropped.
    std::optional<std::pair<Ticks, Ticks>> resident_as_of_;
};

Json to_json(const store::Trace& trace, const Activity& activity);

}  // namespace memreel::query
