#include "query/resident/resident_samples.hpp"

#include <absl/strings/match.h>

#include <algorithm>

#include "query/seek/moment.hpp"

namespace memreel::query {
namespace {

std::string why_no_sample(const store::Trace& trace) {
    if (trace.process().start == StartKind::kImport) return "its source does not report resident memory";
    for (const std::string& caveat : trace.caveats()) {
        if (caveat.starts_with("Resident memory")) return caveat;
    }
    if (trace.dropped()) return "all were taken in the part that has been dropped; keep more";
    return "the process ended before the first sample, and without calling exit";
}

std::span<const store::ResidencyRef> samples_of(const store::Trace& trace) {
    if (trace.residency().empty())
        throw Error("{} has no sample of resident memory: {}", trace.path(), why_no_residency(trace));
    return trace.residency();
}

const store::ResidencyRef& at_heap_peak(const store::Trace& trace) {
    const auto samples = samples_of(trace);
    const uint64_t most = std::ranges::max_element(samples, {}, &store::ResidencyRef::live_bytes)->live_bytes;
    return *std::ranges::max_element(samples, {}, [&](const store::ResidencyRef& sample) {
        return std::pair(sample.live_bytes >= most - most / 32, sample.program_bytes());
    });
}

uint64_t most_sampled_bytes(const store::Trace& trace) {
    return std::ranges::max_element(samples_of(trace), {}, &store::ResidencyRef::program_bytes)
        ->program_bytes();
}

bool is_word(std::string_view expression, absl::string_view word) {
    return absl::EqualsIgnoreCase({expression.data(), expression.size()}, word);
}

}  // namespace

std::string why_no_residency(const store::Trace& trace) {
    return trace.residency().empty() ? why_no_sample(trace) : "";
}

const store::ResidencyRef& nearest_sample(const store::Trace& trace, Ticks time) {
    return *std::ranges::min_element(samples_of(trace), {}, [&](const store::ResidencyRef& sample) {
        return std::max(sample.time, time) - std::min(sample.time, time);
    });
}

const store::ResidencyRef& largest_sample(const store::Trace& trace) {
    const uint64_t most = most_sampled_bytes(trace);
    return *std::ranges::max_element(samples_of(trace), {}, [&](const store::ResidencyRef& sample) {
        return std::tuple(sample.program_bytes() >= most - most / 32, sample.live_bytes,
                          sample.program_bytes());
    });
}

uint64_t peak_resident_bytes(const store::Trace& trace) {
    uint64_t most = 0;
    uint64_t recorder = 0;
    for (const store::ResidencyRef& sample : trace.residency()) {
        most = std::max(most, sample.most_resident_bytes);
        recorder = std::max(recorder, sample.recorder_bytes);
    }
    most = std::max(most_sampled_bytes(trace), most - std::min(most, recorder));
    most = std::max(most, trace.dropped().value_or(Dropped{}).peak_resident_bytes);
    // A process that was killed may have grown after its last sample.
    for (const ResidentLevel& level : trace.resident_levels()) {
        if (level.time > trace.residency().back().time) most = std::max(most, level.bytes);
    }
    return most;
}

bool samples_miss_peak(const store::Trace& trace) {
    const uint64_t sampled = most_sampled_bytes(trace);
    return peak_resident_bytes(trace) - sampled > sampled / 16;
}

ChosenSample choose_sample(const store::Trace& trace, std::string_view expression,
                           const HeapSelection& heaps) {
    if (is_word(expression, "rss-peak")) return {largest_sample(trace), largest_sample(trace).time};
    if (is_word(expression, "end")) return {samples_of(trace).back(), trace.duration()};
    const Moment moment = resolve_time(trace, expression, heaps);
    if (is_word(expression, "peak") && heaps.is_total()) return {at_heap_peak(trace), moment.time};
    // Pages come and go between events too, so a time in seconds is taken as it is and not as its last
    // event's.
    const Ticks asked = std::min(stated_time(trace, expression).value_or(moment.time), trace.duration());
    return {nearest_sample(trace, asked), asked};
}

std::vector<Range> resident_pages(const store::Trace& trace, const store::ResidencyRef& sample) {
    std::vector<Range> pages;
    for (const ResidentArea& area : trace.areas(sample))
        pages.insert(pages.end(), area.runs.begin(), area.runs.end());
    std::ranges::sort(pages, {}, &Range::begin);
    return pages;
}

}  // namespace memreel::query
