#include "query/check/peak_shares.hpp"

#include "query/diff/diff.hpp"
#include "query/seek/dropped.hpp"
#include "query/seek/moment.hpp"

namespace memreel::query {
namespace {

// When the highest of the dropped peaks was, on the recording's clock.
std::optional<Ticks> time_of_highest_dropped_peak(const ProcessFamily& family, const std::string& heap) {
    std::optional<Ticks> time;
    uint64_t highest = 0;
    for (const ProcessImage& image : family.images) {
        if (!image.has_dropped_start) continue;
        const store::Trace trace(image.open());
        const std::optional<HeapSelection> heaps = find_heaps(trace, heap);
        const std::optional<DroppedPeak> peak = heaps ? dropped_peak(trace, *heaps) : std::nullopt;
        if (!peak || peak->bytes <= highest) continue;
        highest = peak->bytes;
        time = image.process.start_ticks + peak->time;
    }
    return time;
}

}  // namespace

PeakShare PeakShare::of(const store::Trace& trace, const HeapSelection& heaps) {
    return {peak_of(trace, heaps).step, higher_dropped_peak(trace, heaps).has_value()};
}

std::vector<SiteTotal> PeakShare::totals(const store::Trace& trace, const HeapSelection& heaps) const {
    if (is_dropped) return dropped_peak(trace, heaps).value_or(DroppedPeak{}).totals;
    return step ? selected_totals(trace, heaps, *step) : std::vector<SiteTotal>();
}

PeakShares shares_of_combined_peak(const ProcessFamily& family, const std::string& heap,
                                   const Progress& progress) {
    const CombinedPeak combined = combined_peak(family, progress, heap);
    PeakShares kept{std::vector<PeakShare>(family.images.size())};
    for (const CombinedPeak::Share& share : combined.running) kept.by_image[share.image].step = share.step;
    const std::optional<Ticks> time = time_of_highest_dropped_peak(family, heap);
    if (!time) return kept;

    // A process that has dropped that time too counts with the most that it can have held then, so that a
    // budget errs on the side of failing.
    PeakShares dropped{std::vector<PeakShare>(family.images.size())};
    uint64_t bytes = 0;
    for (size_t index = 0; index < family.images.size(); ++index) {
        const ProcessImage& image = family.images[index];
        if (*time < image.process.start_ticks || *time > image.end_ticks) continue;
        const store::Trace trace(image.open());
        const std::optional<HeapSelection> heaps = find_heaps(trace, heap);
        if (!heaps) continue;
        const Ticks own_time = *time - image.process.start_ticks;
        const PeakShare& share = dropped.by_image[index] = {
            at_time(trace, own_time).step, trace.dropped() && own_time <= trace.first_time()};
        for (const SiteTotal& site : share.totals(trace, *heaps)) bytes += site.live_bytes;
    }
    dropped.is_upper_bound = std::ranges::count_if(dropped.by_image, &PeakShare::is_dropped) > 1;
    return bytes > combined.bytes ? dropped : kept;
}

}  // namespace memreel::query
