#include "query/address/address_map.hpp"
#include "query/random_traces.hpp"

namespace memreel::test {
namespace {

// Heap, name, begin, end, whether inferred; then the figures of figures_of().
using Described = std::tuple<std::string, std::string, uint64_t, uint64_t, bool, std::vector<uint64_t>>;

std::vector<uint64_t> figures_of(const query::MapRange& range) {
    std::vector<uint64_t> figures{range.live_bytes, range.blocks,      range.free_bytes,
                                  range.gaps,       range.largest_gap, range.committed_bytes};
    figures.insert(figures.end(), range.cells.begin(), range.cells.end());
    return figures;
}

// Looks at every byte.
Described naive_range(const std::string& heap, const std::string& name, Range range, bool inferred,
                      const std::vector<Range>& blocks, const ModelEvent& state, size_t most_cells) {
    query::MapRange figures;
    figures.blocks = blocks.size();
    uint64_t cell_bytes = 1;
    while (cell_bytes * most_cells < range.size()) cell_bytes *= 2;
    figures.cells.resize((range.size() + cell_bytes - 1) / cell_bytes);
    for (uint64_t gap = 0, address = range.begin; address < range.end; ++address) {
        const auto owners = std::ranges::count_if(
            blocks, [&](Range block) { return block.begin <= address && address < block.end; });
        gap = owners == 0 ? gap + 1 : 0;
        figures.live_bytes += owners;
        figures.free_bytes += gap != 0;
        figures.gaps += gap == 1;
        figures.largest_gap = std::max(figures.largest_gap, gap);
        figures.cells[(address - range.begin) / cell_bytes] += gap == 0;
        figures.committed_bytes += heap == "mmap" && state.committed.contains(address);
    }
    return {heap, name, range.begin, range.end, inferred, figures_of(figures)};
}

// The longest stretches of `range` over which `number_at` stays the same.
std::vector<std::pair<Range, uint64_t>> stretches(Range range, auto number_at) {
    std::vector<std::pair<Range, uint64_t>> found;
    for (uint64_t address = range.begin; address < range.end; ++address) {
        if (found.empty() || found.back().second != number_at(address))
            found.emplace_back(Range{address}, number_at(address));
        found.back().first.end = address + 1;
    }
    return found;
}

void add_naive_map(const Case& test, const std::string& heap, uint64_t at, const query::MapOptions& options,
                   std::multiset<Described>& ranges) {
    const ModelEvent& state = test.model.events[at];
    const auto declared =
        state.declared.contains(heap) ? state.declared.at(heap) : std::map<uint64_t, uint64_t>();
    const auto number_at = [&](uint64_t address) {
        return declared.contains(address) ? declared.at(address) : 0;
    };
    const auto extent = [](Range block) { return Range{block.begin, std::max(block.end, block.begin + 1)}; };
    const auto add = [&](const std::string& name, Range range, bool inferred,
                         const std::vector<Range>& blocks) {
        ranges.insert(naive_range(heap, name, range, inferred, blocks, state, options.most_cells));
    };

    std::vector<Range> blocks;
    for (const Stay& stay : test.model.stays) {
        const Range block = Range::sized(stay.address, stay.size);
        if (stay.is_live_after(at) && test.in_heap(stay, heap) && extent(block).overlaps(options.window)) {
            blocks.push_back(block.clipped_to(options.window));
        }
    }
    std::ranges::sort(blocks, {}, &Range::begin);

    const Range all =
        declared.empty() ? Range{} : Range{declared.begin()->first, declared.rbegin()->first + 1};
    for (const auto& [range, number] : stretches(all.clipped_to(options.window), number_at)) {
        std::vector<Range> inside = blocks;
        std::erase_if(inside, [&, range = range](Range block) { return !extent(block).overlaps(range); });
        if (number != 0) add(heap == "mmap" ? fmt::format("r{}", number) : heap, range, false, inside);
    }

    std::vector<std::vector<Range>> clusters;
    for (const Range block : blocks) {
        const auto parts = stretches(extent(block), number_at);
        if (parts.size() > 1 || parts.front().second != 0) {
            for (const auto& [part, number] : parts) {
                if (number == 0) add(heap, part, true, {part});
            }
            continue;
        }
        const uint64_t previous = clusters.empty() ? 0 : clusters.back().back().begin;
        const bool core_between = declared.lower_bound(previous) != declared.lower_bound(block.begin);
        if (clusters.empty() || heap == "mmap" || core_between || block.begin - previous > 1000)
            clusters.emplace_back();
        clusters.back().push_back(block);
    }
    for (const std::vector<Range>& cluster : clusters) {
        add(heap, {cluster.front().begin, std::ranges::max(cluster, {}, &Range::end).end}, true, cluster);
    }
}

TEST(AddressMap, EqualsTheReplayByteForByte) {
    for_random_traces(6, [](const Case& test) {
        const uint64_t at = test.any_event();
        const AnyFilter any(test);
        const query::MapOptions options{.window = any.filter.addresses, .most_cells = 2 + test.below(20)};
        std::multiset<Described> expected, found;
        for (const std::string heap : {"malloc", "pool", "managed", "mmap"}) {
            if (any.heap.empty() ? heap != "mmap" : heap == any.heap)
                add_naive_map(test, heap, at, options, expected);
        }
        for (const query::MapRange& range :
             query::address_map(test.trace, test.step_after(at), any.filter.heaps, options)) {
            found.emplace(test.trace.catalog().name_of(range.heap), range.name, range.range.begin,
                          range.range.end, range.inferred, figures_of(range));
        }
        EXPECT_EQ(found, expected);
    });
}

TEST(AddressMap, TellsMallocsHolesFromOthersAddresses) {
    constexpr uint64_t kMiB = 1 << 20;
    const auto separates = [](uint64_t before, uint64_t size, uint64_t after) {
        return query::separates_ranges(HeapKind::kMalloc, Range::sized(before, size),
                                       Range::sized(after, 32));
    };
    EXPECT_FALSE(separates(0x5555'0000'02a0, 32, 0x5555'0000'02a0 + 900 * kMiB))
        << "a hole in the main arena";
    EXPECT_TRUE(separates(0x5555'0000'02a0, 32, 0x7f00'0000'0b70)) << "from the main arena to a thread's";
    EXPECT_FALSE(separates(0x7f00'0000'0b70, 32, 0x7f00'0000'0b70 + 60 * kMiB))
        << "a hole in a thread's arena";
    EXPECT_TRUE(separates(0x7f00'0000'0b70, 32, 0x7f00'0000'0b70 + 64 * kMiB)) << "the next thread's arena";
    EXPECT_TRUE(separates(0x7f00'0000'1010, kMiB, 0x7f00'0010'2010)) << "a block with its own mapping";
}

}  // namespace
}  // namespace memreel::test
