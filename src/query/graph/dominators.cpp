#include "query/graph/dominators.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/huge_pages.hpp"

namespace memreel::query {
namespace {

// The Semi-NCA algorithm, without recursion, since a list is a path of 10^7 nodes.
//
//  1. Number the nodes in depth-first order. Number 0 is an imagined parent of all roots.
//  2. Find each node's semidominator: the lowest node that has a path to it through higher nodes only. An
//     edge u -> w offers u if u < w, and else the lowest semidominator on the tree's path up from u to the
//     first node that is not above w. Going from the highest w down, those paths can be compressed.
//  3. A node's dominator is the nearest ancestor of its parent, in the dominator tree so far, that is not
//     above its semidominator.
//
// Roots are searched in order of rank, so each rank has one range of numbers, and an edge into an earlier
// range is one to ignore. All arrays but `numbers_` are indexed by number.
class SemiNca {
public:
    explicit SemiNca(const Snapshot& snapshot)
        : snapshot_(snapshot), nodes_(static_cast<NodeId>(snapshot.first_edges.size() - 1)) {}

    std::vector<NodeId> run() && {
        number_nodes();
        collect_edges();
        find_semidominators();
        find_dominators();
        for (uint32_t number = 1; number < count(); ++number)
            numbers_[vertices_[number]] = vertices_[parents_[number]];
        return std::move(numbers_);
    }

private:
    static constexpr size_t kBatchEdges = 128;

    // The compressed path from a node up to, but without, `ancestor`.
    struct Path {
        uint32_t ancestor;
        uint32_t lowest_semi;
    };

    uint32_t count() const { return static_cast<uint32_t>(vertices_.size()); }

    // The search cannot know its next node in advance, so each node costs a cache miss. It would cost a
    // second one for its edges, if the first two were not copied here.
    struct Edges {
        NodeId first, second;
        uint32_t rest, end;
    };

    std::vector<Edges> pack_edges() const {
        std::vector<Edges> packed;
        reserve_in_huge_pages(packed, nodes_);
        for (NodeId node = 0; node < nodes_; ++node) {
            Edges edges{kNoNode, kNoNode, snapshot_.first_edges[node], snapshot_.first_edges[node + 1]};
            if (edges.rest < edges.end) edges.first = snapshot_.targets[edges.rest++];
            if (edges.rest < edges.end) edges.second = snapshot_.targets[edges.rest++];
            packed.push_back(edges);
        }
        return packed;
    }

    void search_depth_first() {
        // What is left to do at a node: one target, and then the edges from `rest` on.
        struct Pending {
            NodeId target;
            uint32_t rest, end, number;
        };
        const std::vector<Edges> packed = pack_edges();
        const std::vector<NodeId>& targets = snapshot_.targets;
        std::vector<Pending> stack;
        reserve_in_huge_pages(stack, nodes_);
        NodeSet seen(snapshot_);

        const auto descend = [&](NodeId node, uint32_t parent) {
            while (node != kNoNode && seen.insert(node)) {
                const Edges edges = packed[node];
                vertices_.push_back(node);
                parents_.push_back(std::exchange(parent, count() - 1));
                if (edges.second != kNoNode) {
                    __builtin_prefetch(&packed[edges.first]);
                    __builtin_prefetch(&packed[edges.second]);
                    if (edges.rest < edges.end || !seen.contains(edges.second))
                        stack.push_back({edges.second, edges.rest, edges.end, parent});
                }
                node = edges.first;
            }
        };
        const Root* previous = nullptr;
        for (const size_t root : roots_by_rank(snapshot_)) {
            if (previous == nullptr || previous->kind != snapshot_.roots[root].kind)
                rank_starts_.push_back(count());
            previous = &snapshot_.roots[root];
            for (descend(snapshot_.node_of_root(root), 0); !stack.empty();) {
                if (stack.size() > kNearAhead) {
                    const Pending& soon = stack[stack.size() - kNearAhead];
                    if (!seen.contains(soon.target)) __builtin_prefetch(&packed[soon.target]);
                    if (soon.rest < soon.end) __builtin_prefetch(&targets[soon.rest]);
                }
                const Pending next = stack.back();
                if (next.rest < next.end) {
                    stack.back().target = targets[stack.back().rest++];
                    if (next.end - next.rest > kNearAhead)
                        __builtin_prefetch(&packed[targets[next.rest + kNearAhead]]);
                } else {
                    stack.pop_back();
                }
                descend(next.target, next.number);
            }
        }
    }

    void number_nodes() {
        reserve_in_huge_pages(vertices_, nodes_ + 1);
        reserve_in_huge_pages(parents_, nodes_ + 1);
        vertices_.push_back(kAllRoots);
        parents_.push_back(0);
        search_depth_first();
        numbers_ = filled_in_huge_pages(nodes_, kNoNode);
        for (uint32_t number = 1; number < count(); ++number) numbers_[vertices_[number]] = number;
    }

    // Visits the edges that count, by the numbers of their ends. `column` is what `visit` will index by `to`.
    void for_each_edge(const std::vector<uint32_t>& column, const std::vector<uint32_t>& other_column,
                       auto visit) const {
        const std::vector<NodeId>& targets = snapshot_.targets;
        for (NodeId node = 0; node < nodes_; ++node) {
            const uint32_t from = numbers_[node];
            if (from == kNoNode) continue;
            uint32_t rank_start = 0;
            for (const uint32_t start : rank_starts_) rank_start = start <= from ? start : rank_start;
            for (size_t edge = snapshot_.first_edges[node]; edge < snapshot_.first_edges[node + 1]; ++edge) {
                if (edge + 2 * kFarAhead < targets.size()) {
                    __builtin_prefetch(&numbers_[targets[edge + 2 * kFarAhead]]);
                    const uint32_t soon = std::min(numbers_[targets[edge + kFarAhead]], count() - 1);
                    __builtin_prefetch(&column[soon]);
                    __builtin_prefetch(&other_column[soon]);
                }
                const uint32_t to = numbers_[targets[edge]];
                if (to >= rank_start) visit(from, to);
            }
        }
    }

    // An edge from a lower number is used at once. Those from higher ones are sorted by their target.
    void collect_edges() {
        reserve_in_huge_pages(semis_, count());
        semis_.assign(parents_.begin(), parents_.end());
        first_sources_ = filled_in_huge_pages<uint32_t>(count() + 1, 0);
        for_each_edge(semis_, first_sources_, [&](uint32_t from, uint32_t to) {
            semis_[to] = std::min(semis_[to], from);
            first_sources_[to] += from > to ? 1 : 0;
        });
        std::partial_sum(first_sources_.begin(), first_sources_.end(), first_sources_.begin());
        sources_ = filled_in_huge_pages<uint32_t>(first_sources_.back(), 0);
        if (sources_.empty()) return;
        for_each_edge(first_sources_, first_sources_, [&](uint32_t from, uint32_t to) {
            if (from > to) sources_[--first_sources_[to]] = from;
        });
    }

    void find_semidominators() {
        paths_ = filled_in_huge_pages(count(), Path{});
        for (uint32_t number = count() - 1; number > 0; --number) {
            uint32_t semi = semis_[number];
            for (size_t edge = first_sources_[number + 1]; edge-- > first_sources_[number];) {
                if (edge % kBatchEdges == 0 && edge != 0) shorten_paths(edge - kBatchEdges, number);
                semi = std::min(semi, lowest_semi_above(sources_[edge], number));
            }
            semis_[number] = semi;
            paths_[number] = {parents_[number], semi};
        }
        sources_ = std::vector<uint32_t>();
        first_sources_ = std::vector<uint32_t>();
    }

    // Makes the path of `number` skip its ancestor for good (path splitting), and returns that ancestor.
    uint32_t skip_ancestor(uint32_t number) {
        const Path path = paths_[number];
        const Path next = paths_[path.ancestor];
        paths_[number] = {next.ancestor, std::min(path.lowest_semi, next.lowest_semi)};
        return path.ancestor;
    }

    uint32_t lowest_semi_above(uint32_t from, uint32_t limit) {
        uint32_t lowest = paths_[from].lowest_semi;
        while (paths_[from].ancestor > limit) {
            from = skip_ancestor(from);
            lowest = std::min(lowest, paths_[from].lowest_semi);
        }
        return lowest;
    }

    // Each step on a path is a cache miss that waits for the one before. Walking the paths of the next batch
    // of edges side by side overlaps those misses, and leaves the paths short and in the cache.
    void shorten_paths(size_t first_edge, uint32_t limit) {
        std::array<uint32_t, kBatchEdges> walkers{};
        std::copy_n(&sources_[first_edge], kBatchEdges, walkers.begin());
        for (const uint32_t number : walkers) __builtin_prefetch(&paths_[number]);
        for (size_t active = kBatchEdges; active != 0;) {
            size_t kept = 0;
            for (size_t index = 0; index < active; ++index) {
                const uint32_t ancestor = paths_[walkers[index]].ancestor;
                __builtin_prefetch(&paths_[ancestor]);
                walkers[kept] = walkers[index];
                kept += ancestor > limit ? 1 : 0;
            }
            active = kept;
            for (size_t index = 0; index < active; ++index) {
                // Another walker may have been at the same node.
                if (paths_[walkers[index]].ancestor > limit) walkers[index] = skip_ancestor(walkers[index]);
            }
        }
    }

    // Turns `parents_` into dominators. Climbing one ancestor at a time would be quadratic for a list whose
    // items are also in a table, so each node has a jump to a farther ancestor, as in a skew-binary list.
    void find_dominators() {
        const auto jump = [&](uint32_t number) -> uint32_t& { return paths_[number].ancestor; };
        const auto depth = [&](uint32_t number) -> uint32_t& { return paths_[number].lowest_semi; };
        for (uint32_t number = 1; number < count(); ++number) {
            const uint32_t semi = semis_[number];
            uint32_t above = parents_[number];
            while (above > semi) above = jump(above) >= semi ? jump(above) : parents_[above];
            parents_[number] = above;
            const uint32_t far = jump(above);
            depth(number) = depth(above) + 1;
            jump(number) = depth(above) - depth(far) == depth(far) - depth(jump(far)) ? jump(far) : above;
        }
    }

    const Snapshot& snapshot_;
    NodeId nodes_;
    std::vector<uint32_t> numbers_;  // by node
    std::vector<NodeId> vertices_;
    std::vector<uint32_t> parents_;
    std::vector<uint32_t> semis_;
    std::vector<uint32_t> rank_starts_;
    std::vector<uint32_t> first_sources_;
    std::vector<uint32_t> sources_;
    std::vector<Path> paths_;
};

}  // namespace

std::vector<NodeId> immediate_dominators(const Snapshot& snapshot) { return SemiNca(snapshot).run(); }

}  // namespace memreel::query
