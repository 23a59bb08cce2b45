#include "query/graph/holder_tree.hpp"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <map>
#include <numeric>

#include "query/graph/dominators.hpp"
#include "query/graph/holder_drafts.hpp"
#include "query/sites/stable_names.hpp"

namespace memreel::query {
namespace {

constexpr size_t kNamedReferrers = 3;
constexpr size_t kMaxReferrers = 16;
constexpr size_t kMaxSharedDraftsSearched = 64;
// Smaller holders are not worth a word on their missing types.
constexpr uint64_t kNotableShareOfHeld = 20;

std::string name_list(std::vector<std::string> names) {
    const size_t more = names.size() - std::min(names.size(), kNamedReferrers);
    names.resize(names.size() - more);
    std::ranges::sort(names);
    return absl::StrJoin(names, ", ") + (more == 0 ? "" : " and others");
}

// Turns drafts into holders, now that the pointers between drafts are known:
//  - Siblings of one kind that point to each other become one, such as the `head` and `tail` of a list.
//  - Shared blocks move down to the nearest holder above all that point to them. The Config of a thousand
//    sessions is dominated by the table of sessions, but belongs under the line for the sessions.
//  - What is still shared is named by its referrers.
class HolderBuilder {
public:
    HolderBuilder(TypedSnapshot& snapshot, const HolderDrafts& drafts)
        : snapshot_(snapshot),
          drafts_(drafts.drafts),
          merged_into_(drafts_.size()),
          referrers_(drafts_.size()) {
        merge_linked_siblings(drafts);
        for (const auto& [ends, pointers] : drafts.references) {
            const uint32_t to = merged(ends.first);
            if (drafts_[to].is_shared && !is_within(ends.second, to))
                referrers_[to][merged(ends.second)] += pointers;
        }
    }

    // Returns the holder of each draft.
    std::vector<uint32_t> build(Holder& top) {
        nodes_.emplace_back();
        std::vector<uint32_t> holder_of(drafts_.size());
        uint64_t total = 0;
        std::vector<uint64_t> bytes_of_top(drafts_.size());
        for (uint32_t id = 1; id < drafts_.size(); ++id) {
            const HolderDraft& draft = drafts_[id];
            holder_of[id] = merged(id) != id ? holder_of[merged(id)]
                            : draft.is_root  ? add_root(draft)
                                             : add_blocks(id, holder_of);
            Node& node = nodes_[holder_of[id]];
            node.holder.own_bytes += draft.bytes;
            node.holder.own_count += draft.count;
            node.holder.objects += draft.objects;
            if (draft.count != 0 && draft.bytes >= node.largest_draft) {
                node.largest_draft = draft.bytes;
                node.holder.site = draft.site;
            }
            total += draft.bytes;
            bytes_of_top[draft.top] += draft.bytes;
        }
        for (uint32_t id = 1; id < drafts_.size(); ++id) {
            const HolderDraft& draft = drafts_[id];
            if (draft.is_root && bytes_of_top[id] > total / kNotableShareOfHeld)
                snapshot_.note_missing_types(snapshot_.types.problem_of_root(draft.root));
            if (!draft.kind.is_type && draft.bytes > total / kNotableShareOfHeld)
                snapshot_.note_missing_types(snapshot_.types.problem_of_site(draft.site));
        }
        for (size_t id = nodes_.size(); id-- > 1;) {
            Holder& holder = nodes_[id].holder;
            holder.id = static_cast<uint32_t>(id);
            if (holder.site) holder.site_name = snapshot_.name_of_site(*holder.site);
            nodes_[nodes_[id].parent].holder.children.push_back(std::move(holder));
        }
        top = std::move(nodes_.front().holder);
        return holder_of;
    }

private:
    struct Node {
        Holder holder;
        uint32_t parent = 0;
        uint32_t depth = 0;
        uint64_t largest_draft = 0;
    };
    using Pointers = std::map<uint32_t, uint64_t>;  // by the draft that they come from

    uint32_t merged(uint32_t draft) {
        while (merged_into_[draft] != draft) draft = merged_into_[draft] = merged_into_[merged_into_[draft]];
        return draft;
    }
    uint32_t parent_of(uint32_t draft) { return merged(drafts_[draft].parent); }
    uint32_t ancestor_at(uint32_t draft, uint32_t depth) {
        for (draft = merged(draft); drafts_[draft].depth > depth;) draft = parent_of(draft);
        return draft;
    }
    bool is_within(uint32_t draft, uint32_t ancestor) {
        return ancestor_at(draft, drafts_[ancestor].depth) == ancestor;
    }

    void merge_linked_siblings(const HolderDrafts& drafts) {
        std::iota(merged_into_.begin(), merged_into_.end(), 0);
        for (const auto& [ends, pointers] : drafts.references) {
            const HolderDraft& to = drafts_[ends.first];
            const HolderDraft& from = drafts_[ends.second];
            if (from.is_root || to.parent != from.parent || to.kind != from.kind) continue;
            // Two containers of one type stay apart, even if the items of one point into the other.
            if (!to.is_shared && !from.is_shared && to.is_container) continue;
            const uint32_t one = merged(ends.first);
            const uint32_t other = merged(ends.second);
            merged_into_[std::max(one, other)] = std::min(one, other);
        }
        for (uint32_t id = 1; id < drafts_.size(); ++id) {
            if (!drafts_[id].is_shared && drafts_[id].member != TextId::kEmpty && merged(id) != id)
                other_members_[merged(id)].push_back(snapshot_.types[drafts_[id].member]);
        }
    }

    uint32_t child(uint32_t parent, Holder holder, const std::string& key) {
        if (nodes_[parent].depth >= HolderDrafts::kMaxDepth) return parent;
        const auto [entry, is_new] = children_.try_emplace(std::pair(parent, key), nodes_.size());
        if (is_new) nodes_.push_back({std::move(holder), parent, nodes_[parent].depth + 1});
        return entry->second;
    }

    // A thread-local variable has one line for all threads.
    uint32_t add_root(const HolderDraft& draft) {
        const std::string name = snapshot_.name_of_root(draft.root);
        return child(0,
                     {.kind = HolderKind::kRoot,
                      .root_kind = snapshot_.graph.roots[draft.root].kind,
                      .label = name,
                      .identity = snapshot_.name_of_root(draft.root, false)},
                     name);
    }

    uint32_t add_blocks(uint32_t id, const std::vector<uint32_t>& holder_of) {
        const HolderDraft& draft = drafts_[id];
        Holder holder{.kind = HolderKind::kBlocks,
                      .label = snapshot_.types[draft.member],
                      .is_container = draft.is_container};
        if (const auto others = other_members_.find(id); others != other_members_.end()) {
            if (!holder.label.empty()) others->second.insert(others->second.begin(), holder.label);
            holder.label = name_list(others->second);
        }
        uint32_t parent = holder_of[draft.parent];
        if (draft.is_shared) {
            uint32_t common = common_ancestor(referrers_[id]);
            if (common >= id || !is_within(common, parent_of(id))) common = parent_of(id);
            parent = holder_of[common];
            if (common == 0) {
                parent = add_shared_by_roots(id);
            } else if (!referrers_[id].contains(common)) {
                name_as_shared(holder, members_that_refer(id, common));
            }
        }
        const std::string& kind = snapshot_.types[draft.kind.name];
        if (draft.kind.is_type) holder.type = kind;
        // Lines move when the source is edited, and code without symbols moves with every build.
        const std::string function = kind.substr(0, std::min(kind.rfind(" ("), kind.rfind("+0x")));
        holder.identity = holder.label + '\n' + (draft.kind.is_type ? kind : stable_name(function));
        const std::string key = holder.label + '\n' + kind;
        return child(parent, std::move(holder), key);
    }

    uint32_t common_ancestor(const Pointers& referrers) {
        if (referrers.empty()) return 0;
        uint32_t common = referrers.begin()->first;
        for (const auto& [draft, pointers] : referrers) {
            while (!is_within(draft, common)) common = parent_of(common);
        }
        return common;
    }

    static std::vector<std::string> most_pointers_first(const std::map<std::string, uint64_t>& pointers) {
        std::vector<std::string> names;
        for (const auto& [name, count] : pointers) names.push_back(name);
        std::ranges::stable_sort(names, std::greater(),
                                 [&](const std::string& name) { return pointers.at(name); });
        names.resize(std::min(names.size(), kMaxReferrers));
        return names;
    }

    static void name_as_shared(Holder& holder, std::vector<std::string> referrers) {
        holder.kind = HolderKind::kShared;
        holder.label = "shared by " + name_list(referrers);
        holder.referrers = std::move(referrers);
    }

    std::vector<std::string> members_that_refer(uint32_t id, uint32_t common) {
        std::map<std::string, uint64_t> by_name;
        for (const auto& [from, pointers] : referrers_[id]) {
            const HolderDraft& branch = drafts_[ancestor_at(from, drafts_[common].depth + 1)];
            by_name[snapshot_.types[branch.member != TextId::kEmpty ? branch.member : branch.kind.name]] +=
                pointers;
        }
        return most_pointers_first(by_name);
    }

    // Referrers that are themselves shared stand for the roots that share them.
    uint32_t add_shared_by_roots(uint32_t id) {
        std::map<std::string, uint64_t> by_name;
        std::vector<uint32_t> queue{id};
        for (size_t at = 0; at < queue.size(); ++at) {
            for (const auto& [from, pointers] : referrers_[queue[at]]) {
                const uint32_t top = merged(drafts_[from].top);
                if (!drafts_[top].is_root && queue.size() < kMaxSharedDraftsSearched &&
                    std::ranges::find(queue, top) == queue.end())
                    queue.push_back(top);
                by_name[root_name(drafts_[top].root)] += drafts_[top].is_root ? pointers : 0;
            }
        }
        Holder holder;
        name_as_shared(holder, most_pointers_first(by_name));
        holder.identity = holder.label;
        std::erase_if(holder.identity,
                      [](char letter) { return letter >= '0' && letter <= '9'; });  // thread ids
        const std::string key = holder.label;
        return child(0, std::move(holder), key);
    }

    const std::string& root_name(uint32_t root) {
        const auto [entry, is_new] = root_names_.try_emplace(root);
        if (is_new) entry->second = snapshot_.name_of_root(root);
        return entry->second;
    }

    TypedSnapshot& snapshot_;
    const std::vector<HolderDraft>& drafts_;
    std::vector<uint32_t> merged_into_;
    std::vector<Pointers> referrers_;
    absl::flat_hash_map<uint32_t, std::vector<std::string>> other_members_;
    absl::flat_hash_map<uint32_t, std::string> root_names_;
    std::vector<Node> nodes_;
    absl::flat_hash_map<std::pair<uint32_t, std::string>, uint32_t> children_;
};

}  // namespace

std::string Holder::name() const {
    if (kind == HolderKind::kEverything) return "Everything";
    const std::string& what = type.empty() ? site_name : type;
    if (kind == HolderKind::kRoot || what.empty()) return label;
    return label.empty() ? what : label + ": " + what;
}

HolderTree fold_holders(TypedSnapshot& snapshot, const std::function<void(const OwnerTree&)>& use_owners) {
    Snapshot& graph = snapshot.graph;
    graph.addresses = std::vector<uint64_t>();
    // Both searches mostly wait for memory, so they run side by side unless the edges leave no room for that.
    const bool has_room = graph.targets.size() <= size_t{2} * graph.first_edges.size();
    auto dominators = std::async(has_room ? std::launch::async : std::launch::deferred, immediate_dominators,
                                 std::cref(graph));
    const OwnerTree owners(graph, snapshot.types);
    use_owners(owners);
    for (std::vector<uint32_t>* column : {&graph.classes, &graph.source_offsets, &graph.target_offsets})
        *column = std::vector<uint32_t>();

    HolderDrafts drafts(snapshot, owners, dominators.get());
    HolderTree tree;
    const std::vector<uint32_t> holder_of_draft = HolderBuilder(snapshot, drafts).build(tree.top);
    tree.holder_of_node = std::move(drafts.draft_of_node);
    for (uint32_t& id : tree.holder_of_node)
        id = id == HolderDrafts::kNone ? HolderTree::kLost : holder_of_draft[id];
    return tree;
}

void finish_holders(Holder& top) {
    top.bytes = top.own_bytes;
    top.count = top.own_count;
    top.earlier_bytes = top.earlier_own_bytes;
    top.earlier_count = top.earlier_own_count;
    for (Holder& child : top.children) {
        finish_holders(child);
        top.bytes += child.bytes;
        top.count += child.count;
        top.earlier_bytes += child.earlier_bytes;
        top.earlier_count += child.earlier_count;
    }
    std::erase_if(top.children,
                  [](const Holder& child) { return child.count == 0 && child.earlier_count == 0; });
    std::ranges::sort(top.children, [](const Holder& one, const Holder& other) {
        return std::tuple(other.delta_bytes(), other.bytes, std::string_view(one.label), one.id) <
               std::tuple(one.delta_bytes(), one.bytes, std::string_view(other.label), other.id);
    });

    // `Server* g_server` and its Server are one thing to the reader.
    const bool is_variable =
        top.root_kind == RootKind::kVariable || top.root_kind == RootKind::kThreadStorage;
    const bool is_bare = is_variable || (top.kind == HolderKind::kShared && !top.site);
    if (!is_bare || top.children.size() != 1 || (!top.children.front().label.empty() && is_variable)) return;
    Holder only = std::move(top.children.front());
    only.kind = top.kind;
    only.root_kind = top.root_kind;
    only.label = std::move(top.label);
    only.referrers = std::move(top.referrers);
    top = std::move(only);
}

}  // namespace memreel::query
