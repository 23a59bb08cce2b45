// The graph algorithms, against versions that follow the definitions word for word.

#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <set>

#include "query/graph/dominators.hpp"
#include "query/graph/holders.hpp"
#include "query/graph/reachability.hpp"
#include "store/sections/snapshot.hpp"
#include "support/trace_builder.hpp"

namespace memreel::query {
namespace {

using testing::ElementsAre;

// The targets of each block, and then of each root.
using Adjacency = std::vector<std::vector<NodeId>>;

Snapshot graph_of(const Adjacency& edges, const std::vector<Root>& roots) {
    Snapshot graph{.first_edges = {0}, .roots = roots, .modules = {{}}};
    for (size_t block = 0; block < edges.size() - roots.size(); ++block) {
        graph.addresses.push_back(0x1000 * (block + 1));
        graph.sizes.push_back(16 + block % 7);
        graph.sites.push_back({});
        graph.classes.push_back(0);
    }
    for (const std::vector<NodeId>& targets : edges) {
        for (size_t index = 0; index < targets.size(); ++index) {
            graph.targets.push_back(targets[index]);
            graph.source_offsets.push_back(static_cast<uint32_t>(8 * index));
            graph.target_offsets.push_back(0);
        }
        graph.first_edges.push_back(static_cast<uint32_t>(graph.targets.size()));
    }
    return graph;
}

Root variable_root(const std::string& name) { return {.kind = RootKind::kVariable, .name = name}; }

// From sparse to dense, and with links that are either near or anywhere, for deep and for shallow trees.
Snapshot random_graph(uint32_t seed, uint32_t sites = 1) {
    std::mt19937 random(seed);
    const size_t blocks = 1 + random() % 70;
    std::vector<Root> roots(random() % 5);
    for (size_t root = 0; root < roots.size(); ++root)
        roots[root] = {.kind = static_cast<RootKind>(random() % 3),
                       .name = "root" + std::to_string(root),
                       .thread = static_cast<ThreadId>(root)};
    Adjacency edges(blocks + roots.size());
    const size_t reach = random() % 2 == 0 ? blocks : 4;
    for (size_t left = random() % (3 * blocks); left > 0; --left) {
        const size_t from = random() % blocks;
        edges[from].push_back(static_cast<NodeId>((from + blocks - 1 + random() % reach) % blocks));
    }
    for (size_t root = blocks; root < edges.size(); ++root) {
        for (size_t left = 1 + random() % 2; left > 0; --left)
            edges[root].push_back(static_cast<NodeId>(random() % blocks));
    }
    Snapshot graph = graph_of(edges, roots);
    for (SiteId& site : graph.sites) site = static_cast<SiteId>(random() % sites);
    return graph;
}

std::set<NodeId> reach_from(const Snapshot& graph, std::vector<NodeId> waiting,
                            const std::set<NodeId>& barred = {}) {
    std::set<NodeId> reached;
    while (!waiting.empty()) {
        const NodeId node = waiting.back();
        waiting.pop_back();
        if (barred.contains(node) || !reached.insert(node).second) continue;
        for (const uint32_t edge : graph.edges_of(node)) waiting.push_back(graph.targets[edge]);
    }
    return reached;
}

// By node, what cannot be reached without it. Each rank has only what the ranks before it have left.
std::vector<std::set<NodeId>> naive_retained(const Snapshot& graph) {
    std::vector<std::set<NodeId>> retained(graph.first_edges.size() - 1);
    std::set<NodeId> taken;
    for (const RootKind kind : {RootKind::kVariable, RootKind::kThreadStorage, RootKind::kStack}) {
        std::vector<NodeId> roots;
        for (size_t root = 0; root < graph.roots.size(); ++root) {
            if (graph.roots[root].kind == kind) roots.push_back(graph.node_of_root(root));
        }
        const std::set<NodeId> all = reach_from(graph, roots, taken);
        for (const NodeId node : all) {
            std::set<NodeId> barred = taken;
            barred.insert(node);
            std::ranges::set_difference(all, reach_from(graph, roots, barred),
                                        std::inserter(retained[node], retained[node].end()));
        }
        taken.insert(all.begin(), all.end());
    }
    return retained;
}

TEST(Dominators, AgreeWithRemovingEachNodeInTurn) {
    for (uint32_t seed = 0; seed < 400; ++seed) {
        const Snapshot graph = random_graph(seed);
        const std::vector<std::set<NodeId>> retained = naive_retained(graph);
        std::vector<NodeId> expected;
        for (NodeId node = 0; node < retained.size(); ++node) {
            NodeId nearest = retained[node].empty() ? kNoNode : kAllRoots;
            for (NodeId other = 0; other < retained.size(); ++other) {
                if (other == node || !retained[other].contains(node)) continue;
                if (nearest == kAllRoots || retained[other].size() < retained[nearest].size())
                    nearest = other;
            }
            expected.push_back(nearest);
        }
        ASSERT_EQ(immediate_dominators(graph), expected) << "seed " << seed;
    }
}

// Recursion would overflow the stack here, and climbing the tree step by step would take 10^10 steps.
TEST(Dominators, OfALongListWhoseItemsAreAlsoInATable) {
    constexpr NodeId kLength = 150'000;
    const NodeId table = 2 * kLength;
    Adjacency edges(table + 2);
    for (NodeId node = 0; node < kLength; ++node) {
        if (node + 1 < kLength) edges[node].push_back(node + 1);
        edges[node].push_back(kLength + node);
        edges[table].push_back(kLength + node);
    }
    edges.back() = {0, table};
    const std::vector<NodeId> dominators = immediate_dominators(graph_of(edges, {variable_root("cache")}));
    for (NodeId node = 1; node < kLength; ++node) {
        ASSERT_EQ(dominators[node], node - 1);
        ASSERT_EQ(dominators[kLength + node], table + 1);
    }
}

TEST(LeakHeads, AreOneOfEachCycleThatNothingElsePointsTo) {
    for (uint32_t seed = 0; seed < 400; ++seed) {
        SCOPED_TRACE(seed);
        const Snapshot graph = random_graph(seed, 4);
        std::vector<NodeId> roots(graph.roots.size());
        std::iota(roots.begin(), roots.end(), graph.blocks());
        const std::set<NodeId> reachable = reach_from(graph, roots);
        std::map<NodeId, std::set<NodeId>> below;
        for (NodeId block = 0; block < graph.blocks(); ++block) {
            if (!reachable.contains(block)) below[block] = reach_from(graph, {block}, reachable);
        }
        std::set<NodeId> expected;
        for (const auto& entry : below) {
            const NodeId block = entry.first;
            const auto is_outranked_by = [&](const auto& other) {
                return other.second.contains(block) && (!entry.second.contains(other.first) ||
                                                        std::pair(graph.sites[other.first], other.first) <
                                                            std::pair(graph.sites[block], block));
            };
            if (std::ranges::none_of(below, is_outranked_by)) expected.insert(block);
        }

        std::set<NodeId> heads;
        std::set<NodeId> charged;
        for_each_leak(graph, reachable_nodes(graph), [&](std::span<const NodeId> leak) {
            heads.insert(leak.front());
            for (const NodeId block : leak) {
                EXPECT_TRUE(below[leak.front()].contains(block));
                EXPECT_TRUE(charged.insert(block).second);
            }
        });
        ASSERT_EQ(heads, expected);
        ASSERT_EQ(charged.size(), below.size());
    }
}

// A trace whose sites are the functions make0, make1 and so on, and whose snapshots are named "0", "1"...
std::unique_ptr<store::Trace> trace_with(const std::vector<Snapshot>& graphs) {
    test::TraceBuilder builder;
    const HeapId heap = builder.definitions().heap("malloc", HeapKind::kMalloc);
    for (int site = 0; site < 4; ++site) builder.site(heap, {"main", "make" + std::to_string(site)});
    for (size_t index = 0; index < graphs.size(); ++index) {
        const Snapshot& graph = graphs[index];
        builder.write_snapshot({.time = index,
                                .trigger = SnapshotTrigger::kRequest,
                                .name = std::to_string(index),
                                .blocks = graph.blocks(),
                                .bytes = std::reduce(graph.sizes.begin(), graph.sizes.end())},
                               store::encode_snapshot(graph));
    }
    return builder.finish();
}

// `name=blocks{children}`
std::string outline_of(const Holder& holder) {
    std::string text =
        holder.label + "/" + holder.site_name.substr(0, 5) + "=" + std::to_string(holder.count);
    for (const Holder& child : holder.children) text += "{" + outline_of(child) + "}";
    return text;
}

TEST(HolderTree, GivesEachRootExactlyWhatItRetains) {
    std::vector<Snapshot> graphs;
    for (uint32_t seed = 0; seed < 200; ++seed) graphs.push_back(random_graph(seed, 4));
    const auto trace = trace_with(graphs);
    for (size_t seed = 0; seed < graphs.size(); ++seed) {
        SCOPED_TRACE(seed);
        const Snapshot& graph = graphs[seed];
        const std::vector<std::set<NodeId>> retained = naive_retained(graph);
        std::multiset<uint64_t> expected;
        for (size_t root = 0; root < graph.roots.size(); ++root) {
            uint64_t bytes = 0;
            for (const NodeId node : retained[graph.node_of_root(root)])
                bytes += node < graph.blocks() ? graph.sizes[node] : 0;
            if (bytes != 0) expected.insert(bytes);
        }
        const Holders holders = find_holders(*trace, {{.at = std::to_string(seed)}});
        std::multiset<uint64_t> found;
        for (const Holder& holder : holders.top.children) {
            if (holder.kind == HolderKind::kRoot) found.insert(holder.bytes);
            if (holder.kind == HolderKind::kShared) {
                EXPECT_GE(holder.referrers.size(), 2U) << outline_of(holders.top);
            }
        }
        ASSERT_EQ(found, expected);
        ASSERT_EQ(holders.top.bytes + holders.lost_bytes, holders.chosen.snapshot.bytes);
    }
}

Snapshot with_sites(Snapshot graph, const std::vector<int>& sites) {
    std::ranges::transform(sites, graph.sites.begin(), [](int site) { return static_cast<SiteId>(site); });
    return graph;
}

TEST(HolderTree, FoldsAListAndPutsWhatItsNodesShareBelowIt) {
    // An owner (0) has both ends of a doubly linked list (1 to 3), whose nodes all point to 4.
    const Snapshot graph = graph_of({{1, 3}, {2, 4}, {1, 3, 4}, {2, 4}, {}, {0}}, {variable_root("owner")});
    const auto trace = trace_with({with_sites(graph, {0, 1, 1, 1, 2})});
    EXPECT_EQ(outline_of(find_holders(*trace, {}).top), "/=5{owner/make0=5{/make1=4{/make2=1}}}");
}

TEST(HolderTree, NamesTheRootsThatShareABlockButNoStackAmongThem) {
    const Snapshot graph = graph_of({{2}, {2}, {}, {0}, {1}, {0, 1, 2}},
                                    {variable_root("a"), variable_root("b"), {.kind = RootKind::kStack}});
    const Holders holders = find_holders(*trace_with({with_sites(graph, {0, 1, 2})}), {});
    EXPECT_EQ(outline_of(holders.top), "/=3{shared by a, b/make2=1}{b/make1=1}{a/make0=1}");
    EXPECT_THAT(holders.top.children.front().referrers, ElementsAre("a", "b"));
}

TEST(HolderTree, ComparesTwoSnapshots) {
    const Snapshot before = graph_of({{}, {}, {0}, {1}}, {variable_root("grows"), variable_root("goes")});
    const Snapshot after = graph_of({{1}, {2}, {}, {0}}, {variable_root("grows")});
    const Holders holders = find_holders(*trace_with({before, after}), {.since = "0"});
    ASSERT_EQ(holders.top.children.size(), 2U);
    EXPECT_EQ(holders.top.children[0].name(), "grows");
    EXPECT_EQ(holders.top.children[0].delta_bytes(), 17 + 18);
    EXPECT_EQ(holders.top.children[1].name(), "goes");
    EXPECT_EQ(holders.top.children[1].delta_bytes(), -17);
}

}  // namespace
}  // namespace memreel::query
