// The queries that only the viewer asks, against a naive replay of random events.

#include <gmock/gmock.h>

#include "query/address/address_window.hpp"
#include "query/address/nearby_history.hpp"
#include "query/sites/stacks.hpp"
#include "query/timeline/site_curve.hpp"
#include "query/tree/outline.hpp"
#include "query/tree/tree_search.hpp"
#include "store/random_events.hpp"

namespace memreel::test {
namespace {

using testing::Ge;
using testing::Le;
using testing::Pointwise;

class ViewerQueries : public testing::TestWithParam<uint64_t> {
protected:
    ViewerQueries() {
        events.add(300);
        trace = builder.finish();
    }

    std::vector<Block> live_after(Step step) const {
        std::map<Step, Block> live;
        for (const Row& row : std::span(events.rows()).first(step)) {
            if (begins_block(row.kind)) live[row.block.placed] = row.block;
            if (ends_block(row.kind)) live.erase(row.block.placed);
        }
        std::vector<Block> blocks;
        for (const auto& [placed, block] : live) blocks.push_back(block);
        return blocks;
    }

    // The most that the wanted blocks held in each column, counting what it began with.
    std::vector<uint64_t> most_of(const query::TimeColumns& columns,
                                  const std::function<bool(const Block&)>& wanted) const {
        std::vector<std::pair<Ticks, uint64_t>> states;
        uint64_t bytes = 0;
        for (const Row& row : events.rows()) {
            if (row.kind != RowKind::kNote && wanted(row.block))
                bytes += begins_block(row.kind) ? row.block.size : 0 - row.block.size;
            if (completes_event(row.kind)) states.emplace_back(row.time, bytes);
        }
        std::vector<uint64_t> most(columns.count);
        for (size_t column = 0; column < columns.count; ++column) {
            for (const auto& [time, held] : states) {
                if (time > columns.end) break;
                if (time < columns.begin || columns.column_of(time) < column)
                    most[column] = held;
                else if (columns.column_of(time) == column)
                    most[column] = std::max(most[column], held);
            }
        }
        return most;
    }

    query::TimeColumns any_columns() {
        const auto any_time = [&] {
            return events.rows()[random() % events.rows().size()].time + random() % 2;
        };
        const auto [begin, end] = std::minmax({any_time(), any_time()});
        return {begin, end, 1 + random() % std::min<uint64_t>(60, end - begin + 1)};
    }

    HeapId heap_of(const Block& block) const { return trace->catalog()[block.site].heap; }

    TraceBuilder builder{kTinyTuning, kWithFreeStacks};
    RandomEvents events{builder, GetParam()};
    std::unique_ptr<store::Trace> trace;
    std::mt19937_64 random{GetParam()};
};

TEST_P(ViewerQueries, TimelineIsExactWhenAllIsReadAndLosesNoSpikeOtherwise) {
    const query::HeapLevels levels(*trace);
    for (const char* name : {"", "", "", "pool", "mmap"}) {
        const query::HeapSelection heaps(*trace, name);
        query::TimelineOptions options{any_columns()};
        for (const HeapId heap : heaps.heaps()) options.series.push_back({heap});
        const query::Timeline fine = levels.timeline(options);
        options.max_chunks = random() % 3;
        const query::Timeline rough = levels.timeline(options);

        const auto total =
            most_of(options.columns, [&](const Block& block) { return heaps.contains(heap_of(block)); });
        EXPECT_TRUE(fine.exact);
        EXPECT_EQ(fine.total, total);
        EXPECT_THAT(rough.total, Pointwise(Ge(), total));
        EXPECT_EQ(std::ranges::max(rough.total), std::ranges::max(total));
        for (size_t i = 0; i < options.series.size(); ++i) {
            const auto own = most_of(
                options.columns, [&](const Block& block) { return heap_of(block) == options.series[i][0]; });
            EXPECT_EQ(fine.series[i], own);
            EXPECT_THAT(rough.series[i], Pointwise(Ge(), own));
        }
        for (const query::Timeline& timeline : {fine, rough}) {
            uint64_t highest = 0;
            for (const Block& block : live_after(timeline.highest))
                highest += heaps.contains(heap_of(block)) ? block.size : 0;
            EXPECT_EQ(highest, std::ranges::max(total));
        }

        std::vector<double> allocations(options.columns.count);
        for (const Row& row : events.rows()) {
            if (!is_allocation(row.kind) || !heaps.contains(heap_of(row.block))) continue;
            if (row.time >= options.columns.begin && row.time <= options.columns.end)
                ++allocations[options.columns.column_of(row.time)];
        }
        EXPECT_EQ(fine.allocations, allocations);
    }
}

TEST_P(ViewerQueries, HeapLevelsAfterAnyRow) {
    const query::HeapLevels levels(*trace);
    for (Step step = 0; step <= trace->steps(); step += 1 + random() % 20) {
        std::vector<uint64_t> expected(trace->catalog().heaps.size());
        for (const Block& block : live_after(step)) expected[index_of(heap_of(block))] += block.size;
        EXPECT_EQ(levels.after(step), expected);
    }
}

TEST_P(ViewerQueries, SiteCurveIsExactOrHasOnlyLevelsThatHeld) {
    std::vector<SiteId> sites;
    for (size_t site = random() % 3; site < trace->catalog().sites.size(); site += 3)
        sites.push_back(static_cast<SiteId>(site));
    const auto wanted = [&](const Block& block) { return std::ranges::binary_search(sites, block.site); };
    const query::TimeColumns columns = any_columns();
    query::CurveOptions options{columns,
                                std::vector(trace->catalog().sites.size(), query::CurveOptions::kNoGroup)};
    for (const SiteId site : sites) options.group_of_site[index_of(site)] = 0;
    EXPECT_EQ(query::site_curves(*trace, options).live_bytes[0], most_of(columns, wanted));

    query::CurveOptions small = options;
    small.accepts = [](const Block& block) { return block.size < 40; };
    EXPECT_EQ(query::site_curves(*trace, small).live_bytes[0],
              most_of(columns, [&](const Block& block) { return wanted(block) && block.size < 40; }));

    // With no chunk to read, only the stored totals show.
    const query::TimeColumns whole{0, trace->duration(), 1};
    const auto bytes_after = [&](Step step) {
        uint64_t bytes = 0;
        for (const Block& block : live_after(step)) bytes += wanted(block) ? block.size : 0;
        return bytes;
    };
    uint64_t most_stored = 0;
    for (const store::TotalsRef& table : trace->totals())
        most_stored = std::max(most_stored, bytes_after(table.step));
    options.columns = whole;
    options.max_chunks = 0;
    const query::SiteCurves rough = query::site_curves(*trace, options);
    EXPECT_FALSE(rough.exact);
    EXPECT_EQ(rough.live_bytes[0], std::vector{most_stored});
    EXPECT_THAT(rough.live_bytes[0], Pointwise(Le(), most_of(whole, wanted)));
}

TEST_P(ViewerQueries, AddressWindowCountsEveryByte) {
    const Step step = query::after_events(*trace, random() % trace->events()).step;
    const query::BlockFilter filter{
        .heaps = query::HeapSelection(*trace, ""),
        .addresses = Range::sized(0x7f0000000000 + random() % 99, 1 + random() % 900)};
    const size_t most_cells = 1 + random() % 40;
    const query::AddressWindow window = query::address_window(*trace, step, filter, most_cells, SIZE_MAX);
    ASSERT_LE(window.cells.size(), most_cells);

    std::vector<Block> blocks = live_after(step);
    std::erase_if(blocks, [&](const Block& block) {
        return !filter.heaps.contains(heap_of(block)) || !query::touches(block, filter.addresses);
    });
    EXPECT_THAT(window.blocks, testing::UnorderedElementsAreArray(blocks));
    std::vector<std::map<Step, uint64_t>> cells(window.cells.size());
    for (uint64_t offset = 0; offset < filter.addresses.size(); ++offset) {
        for (const Block& block : blocks) {
            const uint64_t address = filter.addresses.begin + offset;
            if (block.address <= address && address < block.end())
                ++cells.at(offset / window.cell_bytes)[block.placed];
        }
    }
    for (size_t i = 0; i < cells.size(); ++i) {
        uint64_t sum = 0;
        uint64_t largest = 0;
        for (const auto& [placed, bytes] : cells[i]) {
            sum += bytes;
            largest = std::max(largest, bytes);
        }
        EXPECT_EQ(window.cells[i].occupied, sum);
        EXPECT_EQ(cells[i][window.cells[i].block.placed], largest);
    }

    const query::AddressWindow crowded = query::address_window(*trace, step, filter, most_cells, 0);
    EXPECT_EQ(crowded.count, blocks.size());
    EXPECT_TRUE(crowded.blocks.empty());
}

TEST_P(ViewerQueries, KeysFindEveryNodeOfATree) {
    const query::TreeShape shape;
    const auto groups = query::group_blocks(*trace, trace->steps(), query::Measure::kLive,
                                            {query::HeapSelection(*trace, "")}, query::SizeDetail::kNone);
    std::vector<query::NodeKey> keys;
    std::vector<size_t> ancestors;
    std::vector<query::ForeignNode> foreign;
    std::vector<uint64_t> counts;
    query::walk_tree(*trace, groups, shape, [&](const query::TreeNode& node) {
        ancestors.resize(node.depth);
        foreign.push_back({node.depth == 0 ? 0 : ancestors.back(), query::key_of(node.name)});
        ancestors.push_back(foreign.size() - 1);
        counts.push_back(node.count);
        keys.resize(node.depth);
        if (node.depth != 0) keys.back() = query::key_of(node.name);

        const query::Subtree subtree = query::find_subtree(*trace, groups, shape, keys);
        uint64_t count = 0;
        for (const query::BlockGroup& group : subtree.groups) count += group.count;
        EXPECT_EQ(count, node.count);
        EXPECT_EQ(subtree.path.empty() ? "Everything" : subtree.path.back(), node.name);
    });
    query::weigh_nodes(*trace, groups, shape, foreign);
    for (size_t i = 0; i < counts.size(); ++i) EXPECT_EQ(foreign[i].count, counts[i]);

    const auto has_f1 = [&](const query::BlockGroup& group) {
        const auto locations = query::locations_of(*trace, trace->catalog()[group.site].stack);
        return std::ranges::any_of(
            locations, [&](const store::Location& at) { return trace->frames()[at.function] == "f1"; });
    };
    EXPECT_EQ(std::ssize(query::search_groups(*trace, groups, shape, "F1")),
              std::ranges::count_if(groups, has_f1));
}

TEST_P(ViewerQueries, AnOutlineRanksAllSiblingsAndLosesNoBlock) {
    query::OutlineQuestion question{.order = query::OutlineQuestion::Order::kCount};
    question.tree.measure = query::Measure::kAllocated;
    question.tree.shape.axes = {{query::AxisKind::kExactSize}};
    std::vector<uint64_t> counts;
    for (const query::TreeNode& node : query::nodes_of(*trace, query::tree_of(*trace, question.tree)))
        counts.push_back(node.count);
    std::ranges::sort(counts, std::greater());
    ASSERT_GT(counts.size(), 4U);

    const query::OutlineRows rows = query::Outline(*trace, question, query::Baseline{*trace}).rows(3, 100);
    ASSERT_EQ(rows.nodes.size(), 4U);
    for (size_t i = 0; i < rows.nodes.size(); ++i) {
        EXPECT_EQ(rows.nodes[i].count, counts[i]);
        EXPECT_EQ(rows.counterparts[i].count, counts[i]);
    }
    EXPECT_EQ(rows.nodes[0].pruned.children, counts.size() - 4);
    EXPECT_EQ(rows.nodes[0].pruned.count, counts[0] - counts[1] - counts[2] - counts[3]);
}

TEST_P(ViewerQueries, AHistoryOpensOnTheInnermostLiveBlockOrTheLastThatEnded) {
    const query::HeapSelection heaps(*trace, "");
    for (Step step = 0; step < events.rows().size(); step += 7) {
        const Row& known = events.rows()[step];
        if (!ends_block(known.kind) || !heaps.contains(heap_of(known.block))) continue;
        const Range address = Range::sized(known.block.address, 1);
        const auto is_there = [&](const Block& block) {
            return heaps.contains(heap_of(block)) && query::touches(block, address);
        };
        const query::Moment at =
            query::after_events(*trace, query::at_step(*trace, step).events + 1 + random() % 9);

        std::optional<Step> expected;
        for (const Row& row : std::span(events.rows()).first(at.step)) {
            if (ends_block(row.kind) && is_there(row.block)) expected = row.block.placed;
        }
        uint64_t smallest = UINT64_MAX;
        for (const Block& block : live_after(at.step)) {
            if (!is_there(block) || block.size > smallest) continue;
            smallest = block.size;
            expected = block.placed;
        }
        const query::NearbyHistory history = query::history_near(
            *trace, {.at = fmt::format("@{}", at.events), .addresses = address, .limit = 3});
        EXPECT_EQ(history.chosen, expected);
        EXPECT_EQ(
            std::ranges::count(history.lifetimes, expected, [](const auto& one) { return one.block.placed; }),
            1);
    }
}

INSTANTIATE_TEST_SUITE_P(Seeds, ViewerQueries, testing::Range<uint64_t>(0, 12));

}  // namespace
}  // namespace memreel::test
