#include "collector/residency/libc_mappings.hpp"

#include <algorithm>

namespace memreel::collector {
namespace {

bool has_class(ingest::Ingest& ingest, const Block& mapping, std::string_view name) {
    const Catalog& catalog = ingest.definitions().catalog();
    return catalog[catalog[mapping.site].class_name] == name;
}

void map_with_class(ingest::Ingest& ingest, Range range, SiteId id, std::string_view name) {
    CatalogBuilder& definitions = ingest.definitions();
    Site site = definitions.catalog()[id];
    site.class_name = definitions.string(name);
    ingest.map(range.begin, range.size(), definitions.site(site));
}

}  // namespace

void map_thread_stack(ingest::Ingest& ingest, Range range, SiteId site) {
    const std::vector<Block> others = ingest.mappings_in(range);
    // The thread may have come and gone before its creator recorded it, and the addresses be in use again.
    const auto is_stack = [&](const Block& other) { return has_class(ingest, other, kThreadStackClass); };
    if (!std::ranges::all_of(others, is_stack)) return;
    for (const Block& old : others) ingest.unmap(old.address, old.size, StackId::kEmpty);
    map_with_class(ingest, range, site, kThreadStackClass);
}

void join_thread_stack(ingest::Ingest& ingest, uint64_t inside, Step known_at, StackId stack) {
    for (const Block& mapping : ingest.mappings_in(Range::sized(inside, 1))) {
        if (mapping.birth < known_at && has_class(ingest, mapping, kThreadStackClass))
            ingest.unmap(mapping.address, mapping.size, stack);
    }
}

void end_unmapped_stacks(ingest::Ingest& ingest, std::span<const ScannedMapping> scan, Step scanned_at,
                         Ticks now) {
    for (const Block& mapping : ingest.mappings_in({0, UINT64_MAX})) {
        if (mapping.birth >= scanned_at || !has_class(ingest, mapping, kThreadStackClass)) continue;
        const uint64_t top = mapping.end() - 1;
        const auto found =
            std::ranges::upper_bound(scan, top, {}, [](const ScannedMapping& one) { return one.range.end; });
        if (found != scan.end() && found->range.begin <= top && found->writable && !found->is_file())
            continue;
        ingest.at(now, ThreadId::kUnknown);
        ingest.unmap(mapping.address, mapping.size, StackId::kEmpty);
    }
}

void attach_segment(ingest::Ingest& ingest, Range range, SiteId site) {
    map_with_class(ingest, range, site, kSystemVClass);
}

void detach_segment(ingest::Ingest& ingest, uint64_t address, StackId stack) {
    for (const Block& mapping : ingest.mappings_in(Range::sized(address, 1))) {
        if (mapping.address == address && has_class(ingest, mapping, kSystemVClass))
            ingest.unmap(mapping.address, mapping.size, stack);
    }
}

}  // namespace memreel::collector
