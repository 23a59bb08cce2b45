#include "query/graph/holder_drafts.hpp"

#include "base/huge_pages.hpp"
#include "query/graph/dominators.hpp"

namespace memreel::query {
namespace {

// A tangle of many kinds of blocks could have a draft for each block. Beyond this, they join their owners.
constexpr size_t kMaxDrafts = 1 << 16;

class DraftSorter {
public:
    DraftSorter(TypedSnapshot& snapshot, HolderDrafts& result)
        : snapshot_(snapshot),
          graph_(snapshot.graph),
          drafts_(result.drafts),
          draft_of_(result.draft_of_node),
          site_kinds_(snapshot.trace.catalog().sites.size()) {}

    void run(const OwnerTree& tree, const std::vector<NodeId>& dominators) {
        drafts_.emplace_back();
        draft_of_ = filled_in_huge_pages(dominators.size(), HolderDrafts::kNone);
        for (size_t position = 0; position < tree.nodes.size(); ++position) {
            if (position + kFarAhead < tree.nodes.size()) prefetch(tree, dominators, position + kFarAhead);
            const NodeId node = tree.nodes[position];
            if (node >= graph_.blocks()) {
                draft_of_[node] = add(0, {.root = node - graph_.blocks(), .is_root = true});
                continue;
            }
            const Link& link = snapshot_.types[tree.links[position]];
            draft_of_[node] = place(link, kind_of(link, node), tree.owners[position], dominators[node]);
            count(drafts_[draft_of_[node]], link, node);
        }
    }

private:
    [[gnu::always_inline]] void prefetch(const OwnerTree& tree, const std::vector<NodeId>& dominators,
                                         size_t position) const {
        const NodeId node = tree.nodes[position];
        if (node >= graph_.blocks()) return;
        __builtin_prefetch(&dominators[node]);
        __builtin_prefetch(&draft_of_[node]);
        __builtin_prefetch(&draft_of_[tree.owners[position]]);
        __builtin_prefetch(&graph_.sizes[node]);
        __builtin_prefetch(&graph_.sites[node]);
    }

    BlockKind kind_of(const Link& link, NodeId block) {
        if (link.type != TextId::kEmpty) return {link.type, true};
        TextId& name = site_kinds_[index_of(graph_.sites[block])];
        if (name == TextId::kEmpty)
            name = snapshot_.types.text_id(snapshot_.name_of_site(graph_.sites[block]));
        return {name, false};
    }

    uint32_t place(const Link& link, BlockKind kind, NodeId owner, NodeId dominator) {
        const uint32_t above = draft_of_[owner];
        const HolderDraft& draft = drafts_[above];
        // What a root holds is exact, so a block that it shares with another never joins it.
        const bool may_join = !draft.is_root && (dominator != kAllRoots || !drafts_[draft.top].is_root);
        if (may_join && (link.is_internal || kind == draft.kind)) return above;

        const bool is_shared = dominator != owner;
        const uint32_t parent = !is_shared ? above : dominator == kAllRoots ? 0 : draft_of_[dominator];
        const bool is_full = drafts_.size() >= kMaxDrafts + graph_.roots.size();
        const Key key{parent, is_shared ? draft.root + 1 : 0, link.member, kind};
        if (const auto known = children_.find(key); known != children_.end()) return known->second;
        if (is_full && parent != 0 && !drafts_[parent].is_root) return parent;
        if (is_full && may_join) return above;

        uint32_t child = parent;
        while (child != 0 && drafts_[child].kind != kind) {
            // Coming from one function is too weak a likeness to take a block away from an owner that has a
            // type.
            child = !kind.is_type && drafts_[child].kind.is_type ? 0 : drafts_[child].parent;
        }
        if (child == 0 && drafts_[parent].depth >= HolderDrafts::kMaxDepth) child = parent;
        if (child == 0) {
            child = add(parent, {.root = draft.root,
                                 .member = link.member,
                                 .kind = kind,
                                 .is_shared = is_shared,
                                 .is_container = link.layout.container != nullptr});
        }
        return children_[key] = child;
    }

    uint32_t add(uint32_t parent, HolderDraft draft) {
        const auto id = static_cast<uint32_t>(drafts_.size());
        draft.parent = parent;
        draft.top = parent == 0 ? id : drafts_[parent].top;
        draft.depth = drafts_[parent].depth + 1;
        drafts_.push_back(draft);
        return id;
    }

    void count(HolderDraft& draft, const Link& link, NodeId block) const {
        using enum symbols::Layout::Role;
        const uint64_t size = graph_.sizes[block];
        const symbols::Layout::Role role = link.layout.role;
        // A container that is itself on the heap has one line with its storage.
        if (link.layout.container != nullptr && !std::exchange(draft.is_container, true)) draft.objects = 0;
        draft.bytes += size;
        ++draft.count;
        if (draft.is_container ? role == kNode && link.layout.storage == symbols::Storage::kNodes
                               : role != kControlBlock)
            ++draft.objects;
        if (draft.site == graph_.sites[block]) {
            draft.site_lead += size;
        } else if (draft.site_lead > size) {
            draft.site_lead -= size;
        } else {
            draft.site = graph_.sites[block];
            draft.site_lead = size - draft.site_lead;
        }
    }

    // The parent; for shared blocks, the root of their owner, counted from 1; the member; the kind.
    using Key = std::tuple<uint32_t, uint32_t, TextId, BlockKind>;

    TypedSnapshot& snapshot_;
    const Snapshot& graph_;
    std::vector<HolderDraft>& drafts_;
    std::vector<uint32_t>& draft_of_;
    std::vector<TextId> site_kinds_;
    absl::flat_hash_map<Key, uint32_t> children_;
};

}  // namespace

HolderDrafts::HolderDrafts(TypedSnapshot& snapshot, const OwnerTree& owners,
                           const std::vector<NodeId>& dominators) {
    DraftSorter(snapshot, *this).run(owners, dominators);

    const Snapshot& graph = snapshot.graph;
    for (NodeId node = 0; node < draft_of_node.size(); ++node) {
        const uint32_t from = draft_of_node[node];
        if (from == kNone) continue;
        for (const size_t edge : graph.edges_of(node)) {
            if (edge + kFarAhead < graph.targets.size())
                __builtin_prefetch(&draft_of_node[graph.targets[edge + kFarAhead]]);
            const uint32_t to = draft_of_node[graph.targets[edge]];
            if (to == from) continue;
            const HolderDraft& source = drafts[from];
            const HolderDraft& target = drafts[to];
            const bool matters =
                target.is_shared || (target.parent == source.parent && target.kind == source.kind);
            if (matters && graph.roots[source.root].kind <= graph.roots[target.root].kind)
                ++references[{to, from}];
        }
    }
}

}  // namespace memreel::query
