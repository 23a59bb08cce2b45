#include "query/address/address_map.hpp"

#include <algorithm>
#include <bit>

#include "model/pages.hpp"
#include "query/address/declared_ranges.hpp"
#include "query/summary/coverage.hpp"

namespace memreel::query {
namespace {

// glibc gives a thread's arena aligned mappings of this size, and a large block a mapping of its own.
constexpr uint64_t kArenaBytes = uint64_t{64} << 20;
constexpr uint64_t kMinMappedBlockBytes = uint64_t{128} << 10;
constexpr uint64_t kMaxHoleBytes = uint64_t{16} << 30;

// The kernel places mappings from the top of the address space down, and the heap of `brk` at two thirds of
// it or near 0. That space has 47 bits on x86-64, and from 39 up on AArch64.
bool is_among_mappings(uint64_t address) {
    constexpr int kMinAddressBits = 39;
    const auto bits = static_cast<int>(std::bit_width(address));
    return bits >= kMinAddressBits && address >> (bits - 3) == 0b111;
}

// glibc puts a 16-byte header at the start of such a mapping.
bool looks_mapped(Range block) {
    return block.size() >= kMinMappedBlockBytes && block.begin % kMinPageSize == 16;
}

// Sorts the blocks of one heap, which come in address order, into its ranges. A range is either declared by
// the program, or inferred from a cluster of blocks that lie in no declared one.
class HeapMap {
public:
    HeapMap(const Catalog& catalog, HeapId heap, const MapOptions& options, size_t& pictures)
        : catalog_(catalog), heap_(heap), kind_(catalog[heap].kind), options_(options), pictures_(pictures) {}

    void declare(Range range, const std::string& name) {
        declared_.push_back({range, name, meter(range.begin)});
    }

    void add(Range block, SiteId site) {
        for (; next_ < declared_.size() && declared_[next_].range.end <= block.begin; ++next_)
            close_inferred();
        uint64_t rest = block.begin;
        bool in_declared = false;
        for (size_t i = next_; i < declared_.size(); ++i) {
            const Range range = declared_[i].range;
            if (range.begin >= block.end && range.begin > block.begin) break;
            declared_[i].meter.add(block.clipped_to(range));
            if (rest < range.begin) add_overhang({rest, range.begin}, site);
            rest = range.end;
            in_declared = true;
        }
        if (!in_declared) return infer(block, site);
        if (rest < block.end) add_overhang({rest, block.end}, site);
    }

    std::vector<MapRange> finish() {
        close_inferred();
        for (Declared& declared : declared_) {
            ranges_.push_back({declared.meter.finish(declared.range.end), heap_, std::move(declared.name)});
        }
        std::ranges::stable_sort(ranges_, {}, [](const MapRange& range) { return range.range.begin; });
        return std::move(ranges_);
    }

private:
    struct Declared {
        Range range;
        std::string name;
        OccupancyMeter meter;
    };

    OccupancyMeter meter(uint64_t begin) {
        return {begin, pictures_++ < options_.most_pictures ? options_.most_cells : 0};
    }

    // The part of a block that sticks out of a declared range is a range by itself.
    void add_overhang(Range part, SiteId site) {
        OccupancyMeter alone = meter(part.begin);
        alone.add(part);
        ranges_.push_back({alone.finish(part.end), heap_, catalog_.name_of(heap_), true, site});
    }

    void infer(Range block, SiteId site) {
        if (inferred_ && block.begin >= furthest_.end && separates_ranges(kind_, furthest_, block))
            close_inferred();
        if (!inferred_) {
            inferred_ = meter(block.begin);
            first_site_ = site;
            furthest_ = block;
        }
        inferred_->add(block);
        if (block.end > furthest_.end) furthest_ = block;
    }

    void close_inferred() {
        if (!inferred_) return;
        ranges_.push_back(
            {inferred_->finish(furthest_.end), heap_, catalog_.name_of(heap_), true, first_site_});
        inferred_.reset();
    }

    const Catalog& catalog_;
    HeapId heap_;
    HeapKind kind_;
    const MapOptions& options_;
    size_t& pictures_;
    std::vector<Declared> declared_;
    size_t next_ = 0;  // the first that a later block can reach
    std::optional<OccupancyMeter> inferred_;
    SiteId first_site_{};
    Range furthest_;
    std::vector<MapRange> ranges_;
};

}  // namespace

bool separates_ranges(HeapKind kind, Range before, Range after) {
    const uint64_t gap = after.begin - before.end;
    if (kind == HeapKind::kAddressSpace) return true;
    if (kind != HeapKind::kMalloc) return gap >= kArenaBytes;
    // Below the mappings lies the heap of `brk`, where a hole of any likely size is malloc's own.
    if (!is_among_mappings(after.begin)) return gap >= kMaxHoleBytes;
    if (looks_mapped(before) || looks_mapped(after)) return true;
    return gap >= 2 * kMinPageSize && before.end / kArenaBytes != after.begin / kArenaBytes;
}

std::vector<MapRange> address_map(const store::Trace& trace, Step step, const HeapSelection& heaps,
                                  const MapOptions& options, const Progress& progress) {
    if (heaps.name() != "mmap") require_every_block(trace, "a map of a heap");
    const Catalog& catalog = trace.catalog();
    const DeclaredRanges declared(trace, step);
    size_t pictures = 0;
    std::vector<HeapMap> maps;
    for (size_t heap = 0; heap < catalog.heaps.size(); ++heap) {
        maps.emplace_back(catalog, static_cast<HeapId>(heap), options, pictures);
    }
    for (const auto& [heap, ranges] : declared.by_heap) {
        if (!heaps.contains(heap)) continue;
        for (const auto& [range, name] : ranges.overlapping(options.window)) {
            maps[index_of(heap)].declare(range.clipped_to(options.window), name);
        }
    }

    const auto add = [&](std::span<const Block> blocks) {
        for (const Block& block : blocks) {
            const Range range = Range{block.address, block.end()}.clipped_to(options.window);
            maps[index_of(catalog[block.site].heap)].add(range, block.site);
        }
    };
    for_each_live_block_by_address(trace, step, {.heaps = heaps, .addresses = options.window}, add, progress);

    std::vector<MapRange> ranges;
    for (HeapMap& map : maps) std::ranges::move(map.finish(), std::back_inserter(ranges));
    for (MapRange& range : ranges) {
        if (!catalog[range.heap].counts_in_totals())
            range.committed_bytes = declared.committed_bytes(range.range);
    }
    return ranges;
}

}  // namespace memreel::query
