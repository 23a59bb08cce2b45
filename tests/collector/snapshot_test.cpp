#include <gmock/gmock.h>

#include <random>

#include "collector/snapshot/block_index.hpp"
#include "query/waste/allocator_classes.hpp"
#include "store/sections/snapshot.hpp"
#include "store/snapshots.hpp"
#include "support/trace_builder.hpp"

namespace memreel {
namespace {

// Clusters of blocks, of which some are empty and some lie in the one before.
void add_random_blocks(Snapshot& snapshot, std::mt19937_64& random, size_t count) {
    uint64_t address = 4096;
    while (snapshot.blocks() < count) {
        address += random() % 50 == 0 ? random() % (uint64_t{1} << 32) : random() % 64;
        const uint64_t size = random() % 20 == 0 ? random() % 100'000 : random() % 200;
        snapshot.addresses.push_back(address);
        snapshot.sizes.push_back(size);
        for (uint64_t offset = random() % 2 * 8; size > 1000 && offset + 100 < size; offset += size / 3) {
            snapshot.addresses.push_back(address + offset);
            snapshot.sizes.push_back(100);
        }
        address += std::max<uint64_t>(size, 1);
    }
}

TEST(BlockIndex, FindsTheInnermostBlock) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
        std::mt19937_64 random(seed);
        Snapshot heap;
        add_random_blocks(heap, random, 1 + seed * 15);
        const collector::BlockIndex index(heap.addresses, heap.sizes);
        const auto slowly = [&](uint64_t address) {
            NodeId found = collector::BlockIndex::kNone;
            for (NodeId block = 0; block < heap.blocks(); ++block) {
                if (address - heap.addresses[block] < std::max<uint64_t>(heap.sizes[block], 1)) found = block;
            }
            return found;
        };
        for (NodeId block = 0; block < heap.blocks(); ++block) {
            const uint64_t begin = heap.addresses[block];
            const uint64_t end = begin + heap.sizes[block];
            for (const uint64_t address : {begin - 1, begin, (begin + end) / 2, end - 1, end, random()})
                ASSERT_EQ(index.find(address), slowly(address)) << "seed " << seed << ", address " << address;
        }
    }
}

TEST(SnapshotSection, RoundTripsAcrossParts) {
    std::mt19937_64 random(1);
    test::TraceBuilder builder;
    const SiteId site = builder.site(builder.open_heap("malloc", HeapKind::kMalloc).id(), {"main"});
    Snapshot written{.first_edges = {0},
                     .roots = {{RootKind::kVariable, "g_root", 0, 100, 200}},
                     .modules = {{"/bin/app", "id"}},
                     .class_names = {"", "Job"},
                     .contents = {{site, 1, 2, 3, 4, 5}}};
    add_random_blocks(written, random, 140'000);
    written.sites.assign(written.blocks(), site);
    for (NodeId node = 0; node <= written.blocks(); ++node) {
        if (node < written.blocks()) written.classes.push_back(random() % 2);
        for (uint32_t edge = 0; edge < random() % 4; ++edge) {
            written.targets.push_back(random() % written.blocks());
            written.source_offsets.push_back(edge == 2 ? Snapshot::kNoOffset : 8 * edge);
            written.target_offsets.push_back(random() % 16);
        }
        written.first_edges.push_back(static_cast<uint32_t>(written.targets.size()));
    }
    builder.write_snapshot({.trigger = SnapshotTrigger::kPeak, .name = "smaller"}, {});
    builder.write_snapshot({.trigger = SnapshotTrigger::kPeak, .name = "larger"},
                           store::encode_snapshot(written));
    builder.write_snapshot({.step = 1000, .name = "after the cut"}, {});
    builder.write_snapshot({.failure = "a reason"}, {});
    const auto trace = builder.finish();

    const store::SnapshotList list = store::list_snapshots(*trace);
    ASSERT_THAT(list.taken, testing::ElementsAre(testing::Field(&SnapshotSummary::name, "larger")));
    EXPECT_THAT(list.failed, testing::ElementsAre(testing::Field(&SnapshotSummary::failure, "a reason")));
    const auto columns = [](const Snapshot& graph) {
        return std::tie(graph.addresses, graph.sizes, graph.sites, graph.classes, graph.first_edges,
                        graph.targets, graph.source_offsets, graph.target_offsets, graph.class_names,
                        graph.contents, graph.roots.at(0).name, graph.roots.at(0).symbol_address,
                        graph.modules.at(0).build_id);
    };
    const Snapshot read = store::read_snapshot(*trace, list.taken[0]);
    EXPECT_TRUE(columns(read) == columns(written));
}

TEST(AllocatorClasses, RoundAsTheAllocatorsDo) {
    using Allocator = query::AllocatorClasses::Allocator;
    const query::AllocatorClasses glibc(Allocator::kGlibc);
    EXPECT_EQ(glibc.usable_size(0), 24);
    EXPECT_EQ(glibc.usable_size(25), 40);
    EXPECT_EQ(glibc.class_below(24), 0);
    EXPECT_EQ(glibc.class_below(41), 40);
    const query::AllocatorClasses jemalloc(Allocator::kJemalloc);
    for (const auto& [size, usable] : {std::pair(8, 8), {9, 16}, {100, 112}, {129, 160}, {4097, 5120}})
        EXPECT_EQ(jemalloc.usable_size(size), usable);
    EXPECT_EQ(jemalloc.class_below(16400), 16384);
}

}  // namespace
}  // namespace memreel
