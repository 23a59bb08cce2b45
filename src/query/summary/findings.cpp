#include "query/summary/findings.hpp"

#include <absl/strings/str_join.h>

#include "base/format.hpp"
#include "names/short_name.hpp"

namespace memreel::query {
namespace {

constexpr uint64_t kResidentWorthAsking = 16 << 20;
constexpr uint64_t kHeldWorthAsking = 256 << 10;
constexpr uint64_t kAllocationsWorthAsking = 100'000;

std::string name_in_finding(const store::Trace& trace, const HotSite& site) {
    const store::NameId function = site.location.function;
    return function == store::NameId::kNone ? "Code without a stack"
                                            : names::short_name(trace.frames()[function]);
}

}  // namespace

std::vector<Finding> findings_of(const store::Trace& trace, const Report& report) {
    using enum Finding::Kind;
    std::vector<Finding> findings;
    if (report.failures.is_fatal) {
        const Note& last = report.failures.groups.front().last;
        findings.push_back(
            {kOutOfMemory,
             fmt::format("The run ended when a request for {} failed", describe_request(last.size)),
             Moment{last.step + 1, last.event + 1, last.time}});
    }
    if (const std::optional<FailedProcess>& failed = report.failed_process) {
        findings.push_back(
            {.kind = kFailedProcess, .sentence = describe_failure(*failed), .trace = failed->image.path});
    }
    if (!report.anomalies.empty()) {
        const Note& first = report.anomalies.front().first;
        findings.push_back({.kind = kAnomaly,
                            .sentence = fmt::format("There was an anomaly: {}", describe_anomaly(first)),
                            .at = Moment{first.step + 1, first.event + 1, first.time},
                            .address = first.address});
    }
    if (report.larger) {
        findings.push_back({.kind = kLargerProcess,
                            .sentence = fmt::format("Another process peaked at {}: {}",
                                                    format_bytes(report.larger->peak_bytes),
                                                    absl::StrJoin(report.larger->process.command, " ")),
                            .trace = report.larger->path});
    }
    if (const Ranking& peak = report.at_peak; !peak.top.empty()) {
        const HotSite& site = peak.top.front();
        findings.push_back(
            {kPeak,
             fmt::format("{} allocated {} of the peak of {}", name_in_finding(trace, site),
                         format_percent(site.amount.bytes, peak.total.bytes), format_bytes(peak.total.bytes)),
             report.peak, site});
    }
    if (report.resident) {
        const ResidencySummary& sample = report.resident->sample;
        if (sample.program_bytes() > 2 * sample.live_bytes + kResidentWorthAsking) {
            findings.push_back(
                {kResident,
                 fmt::format("{} was resident while the heaps held {}", format_bytes(sample.program_bytes()),
                             format_bytes(sample.live_bytes)),
                 at_step(trace, sample.step)});
        }
    }
    if (report.snapshot) {
        const Moment at = at_step(trace, report.snapshot->step);
        const std::optional<LostTotals>& split = report.lost;
        if (!split) findings.push_back({kLost, "The last snapshot is large, and may have lost blocks", at});
        if (split && split->lost_count != 0) {
            findings.push_back({kLost,
                                fmt::format("{} in {} is lost", format_bytes(split->lost_bytes),
                                            counted(split->lost_count, "block")),
                                at});
        }
        if (const uint64_t held = split ? split->reachable_bytes : report.snapshot->bytes;
            held >= kHeldWorthAsking)
            findings.push_back(
                {kHeld, fmt::format("{} is still held in the last snapshot", format_bytes(held)), at});
    }
    if (const Ranking& all = report.by_allocations;
        !all.top.empty() && all.top.front().amount.count >= kAllocationsWorthAsking) {
        const HotSite& site = all.top.front();
        findings.push_back({.kind = kAllocations,
                            .sentence = fmt::format("{} made {}, {} of all", name_in_finding(trace, site),
                                                    counted(site.amount.count, "allocation"),
                                                    format_percent(site.amount.count, all.total.count)),
                            .site = site});
    }
    if (report.gaps.lacks_symbols)
        findings.push_back({kNoSymbols, "Some code that allocates has no symbols"});
    return findings;
}

}  // namespace memreel::query
