#pragma once

// A `dropped` section has a Dropped as its summary, and a DroppedSites as its one part.

#include "model/dropped.hpp"
#include "store/file/bytes.hpp"

namespace memreel::store {

template <>
inline constexpr auto kLayout<Dropped> = std::tuple(&Dropped::first_step, &Dropped::first_event,
                                                    &Dropped::first_time, &Dropped::events,
                                                    &Dropped::allocations, &Dropped::anomalies,
                                                    &Dropped::failed_allocations, &Dropped::peak_bytes,
                                                    &Dropped::peak_time, &Dropped::peak_resident_bytes);
template <>
inline constexpr auto kLayout<DroppedSites::Amount> = std::tuple(&DroppedSites::Amount::site,
                                                                 &DroppedSites::Amount::bytes,
                                                                 &DroppedSites::Amount::count);
template <>
inline constexpr auto kLayout<DroppedSites::HeapPeak> = std::tuple(&DroppedSites::HeapPeak::site,
                                                                   &DroppedSites::HeapPeak::bytes,
                                                                   &DroppedSites::HeapPeak::count,
                                                                   &DroppedSites::HeapPeak::time);
template <>
inline constexpr auto kLayout<DroppedSites> = std::tuple(&DroppedSites::at_peak, &DroppedSites::allocated,
                                                         &DroppedSites::heap_peaks);

}  // namespace memreel::store
