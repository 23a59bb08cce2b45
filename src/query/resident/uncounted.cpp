#include "query/resident/uncounted.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "base/format.hpp"
#include "query/resident/resident_samples.hpp"
#include "query/seek/inherited.hpp"
#include "query/seek/live_blocks.hpp"
#include "query/seek/site_totals.hpp"

namespace memreel::query {
namespace {

constexpr uint64_t kMinUncountedBytes = 2 << 20;

uint64_t excess(uint64_t bytes, uint64_t over) { return bytes - std::min(bytes, over); }

// The live bytes at a sample, by where they can lie.
struct LiveBytes {
    uint64_t of_malloc = 0;
    uint64_t of_other_heaps = 0;
    uint64_t of_own_mappings = 0;  // address space, resident or not
};

LiveBytes live_bytes_at(const store::Trace& trace, Step step) {
    const Catalog& catalog = trace.catalog();
    const std::vector<SiteTotal> totals = site_totals(trace, step);
    LiveBytes live;
    for (size_t index = 0; index < totals.size(); ++index) {
        const Site& site = catalog.sites[index];
        const HeapKind kind = catalog[site.heap].kind;
        if (kind == HeapKind::kMalloc) {
            live.of_malloc += totals[index].live_bytes;
        } else if (kind != HeapKind::kAddressSpace) {
            live.of_other_heaps += totals[index].live_bytes;
        } else if (catalog[site.class_name] != kAllocatorClass &&
                   catalog[site.class_name] != kThreadStackClass) {
            live.of_own_mappings += totals[index].live_bytes;
        }
    }
    return live;
}

// Two kinds of resident pages can be outside every heap:
//
//   - Those of the mappings that the program made. The blocks of a custom heap may lie there.
//   - Anonymous pages in no recorded mapping, as from a runtime that makes system calls by itself. glibc's
//   large
//     blocks lie there too.
//
// From each, all the blocks that could lie in it are taken off.
uint64_t uncounted_bytes(const store::Trace& trace, const store::ResidencyRef& sample, uint64_t threshold) {
    const std::vector<ResidentArea> areas = trace.areas(sample);
    // The anonymous pages of a forked child hold its parent's blocks, which its own trace does not list.
    const bool counts_unmapped = trace.process().start != StartKind::kFork;
    uint64_t unmapped = 0;
    for (const ResidentArea& area : areas)
        unmapped += counts_unmapped && area.kind == AreaKind::kAnonymous ? area.bytes : 0;
    const LiveBytes live = live_bytes_at(trace, sample.step);
    // For most programs this settles it, and the mappings need not be looked up.
    if (live.of_own_mappings + excess(unmapped, live.of_malloc) < threshold) return 0;

    RangeMap<bool> is_own;
    const auto add = [&](std::span<const Block> mappings) {
        for (const Block& mapping : mappings)
            is_own.assign({mapping.address, mapping.end()}, !is_allocators(trace.catalog(), mapping) &&
                                                                !is_thread_stack(trace.catalog(), mapping));
    };
    for_each_live_block(trace, sample.step, {HeapSelection(trace, "mmap")}, add);

    uint64_t in_own = 0;
    for (const ResidentArea& area : areas) {
        if (area.kind != AreaKind::kAnonymous && area.kind != AreaKind::kBreak) continue;
        for (const Range run : area.runs) {
            for (const auto& [range, own] : is_own.overlapping(run)) {
                const uint64_t bytes = range.clipped_to(run).size();
                if (own) in_own += bytes;
                if (area.kind == AreaKind::kAnonymous) unmapped = excess(unmapped, bytes);
            }
        }
    }
    return excess(in_own + excess(unmapped, live.of_malloc), live.of_other_heaps);
}

}  // namespace

std::string describe_uncounted_memory(const store::Trace& trace) {
    if (trace.residency().empty()) return "";
    const store::ResidencyRef& sample = largest_sample(trace);
    const uint64_t threshold = std::max(kMinUncountedBytes, sample.program_bytes() / 10);
    const uint64_t bytes = sample.program_bytes() < threshold ? 0 : uncounted_bytes(trace, sample, threshold);
    if (bytes < threshold) return "";
    return fmt::format(
        "At least {} is resident in the program's own mappings and is not counted, as no heap has it. "
        "Programs with an allocator of their own keep objects there",
        format_bytes(bytes));
}

}  // namespace memreel::query
