#include "query/graph/holders.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "names/pattern.hpp"
#include "query/sites/frame_filter.hpp"

namespace memreel::query {
namespace {

// Empties the holders that are out of focus, and keeps their place in the tree for those below them.
void focus_holders(Holder& holder, std::span<const std::string> patterns, const Catalog& catalog,
                   FrameFilter& stacks) {
    const auto matches = [&](const std::string& pattern) {
        return names::matches_pattern(pattern, holder.label) || names::matches_pattern(pattern, holder.type);
    };
    if (holder.kind != HolderKind::kEverything && std::ranges::any_of(patterns, matches)) return;
    if (!holder.site || !stacks.in_focus(catalog[*holder.site].stack))
        holder.own_bytes = holder.own_count = 0;
    for (Holder& child : holder.children) focus_holders(child, patterns, catalog, stacks);
}

// Beside the holders, leaks are shown without their callers, so those that differ only in them are one.
std::vector<LeakGroup> without_callers(const std::vector<LeakGroup>& groups, SiteNames& names) {
    std::vector<LeakGroup> merged;
    std::map<std::tuple<store::Location, bool, std::string>, size_t> positions;
    for (const LeakGroup& group : groups) {
        const auto [position, is_new] = positions.try_emplace(
            {names.allocation_site(group.stack), group.is_cycle, group.type}, merged.size());
        if (is_new) {
            merged.push_back(group);
            continue;
        }
        LeakGroup& sum = merged[position->second];
        sum.count += group.count;
        sum.own_bytes += group.own_bytes;
        sum.bytes += group.bytes;
        sum.blocks += group.blocks;
    }
    std::ranges::stable_sort(merged, std::greater(), &LeakGroup::bytes);
    return merged;
}

Holders unfinished_holders(const store::Trace& trace, const SnapshotQuestion& question,
                           DefaultSnapshot fallback, const std::vector<std::string>& focus) {
    TypedSnapshot snapshot(trace, question, fallback);
    Holders result;
    result.top = fold_holders(snapshot, [&](const OwnerTree& owners) {
                     result.leaks = group_leaks(snapshot, owners.reached);
                 }).top;
    if (!focus.empty()) {
        const FrameRules rules{.focus = focus};
        FrameFilter stacks(trace, rules);
        focus_holders(result.top, focus, trace.catalog(), stacks);
        std::erase_if(result.leaks, [&](const LeakGroup& group) {
            const auto matches = [&](const std::string& pattern) {
                return names::matches_pattern(pattern, group.type);
            };
            return !stacks.in_focus(group.stack) && std::ranges::none_of(focus, matches);
        });
    }
    for (const LeakGroup& group : result.leaks) result.lost_bytes += group.bytes;
    result.leaks = without_callers(result.leaks, snapshot.names);
    result.chosen = std::move(snapshot.chosen);
    return result;
}

// Adds the sums of `holder` and all below it to the holders of the same identity in `merged`.
void merge_holders(Holder& merged, const Holder& holder, bool is_earlier) {
    (is_earlier ? merged.earlier_own_bytes : merged.own_bytes) += holder.own_bytes;
    (is_earlier ? merged.earlier_own_count : merged.own_count) += holder.own_count;
    if (!is_earlier) merged.objects += holder.objects;
    absl::flat_hash_map<std::string, size_t> positions;
    for (size_t index = 0; index < merged.children.size(); ++index)
        positions[merged.children[index].identity] = index;
    for (const Holder& child : holder.children) {
        const auto [position, is_new] = positions.try_emplace(child.identity, merged.children.size());
        if (is_new) {
            // The sites of another trace mean nothing in this one.
            merged.children.push_back({child.kind, child.root_kind, child.label, child.type, child.site_name,
                                       is_earlier ? std::nullopt : child.site, child.is_container,
                                       child.referrers, child.identity});
            merged.children.back().id = child.id;
        }
        merge_holders(merged.children[position->second], child, is_earlier);
    }
}

void cut_holders(Holder& holder, size_t depth) {
    if (depth == 0) holder.children.clear();
    for (Holder& child : holder.children) cut_holders(child, depth - 1);
}

const char* kind_name(const Holder& holder) {
    constexpr const char* kRoots[] = {"variable",  "thread_storage", "stack",
                                      "registers", "mapping",        "loader"};
    if (holder.root_kind) return kRoots[index_of(*holder.root_kind)];
    return holder.kind == HolderKind::kShared ? "shared" : holder.is_container ? "container" : "blocks";
}

void add_sums(Json& json, const Holder& holder, bool is_comparison);

Json holder_json(const Holder& holder, bool is_comparison) {
    const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
    Json json = Json::object({{"name", holder.name()},
                              {"kind", kind_name(holder)},
                              {"member", holder.kind == HolderKind::kBlocks ? or_null(holder.label) : Json()},
                              {"type", or_null(holder.type)},
                              {"site", or_null(holder.site_name)},
                              {"own_bytes", holder.own_bytes},
                              {"objects", holder.objects}});
    if (holder.kind == HolderKind::kShared) json.add("referrers", holder.referrers);
    add_sums(json, holder, is_comparison);
    return json;
}

void add_sums(Json& json, const Holder& holder, bool is_comparison) {
    json.add({{"bytes", holder.bytes}, {"count", holder.count}});
    if (is_comparison)
        json.add({{"delta_bytes", holder.delta_bytes()}, {"delta_count", holder.delta_count()}});
    json.add("children", Json::array(holder.children,
                                     [&](const Holder& child) { return holder_json(child, is_comparison); }));
}

}  // namespace

Holders find_holders(const store::Trace& trace, const HoldersQuestion& question) {
    const bool within_trace = question.since && question.baseline == nullptr;
    const DefaultSnapshot fallback = within_trace ? DefaultSnapshot::kLast : DefaultSnapshot::kLargest;
    if (within_trace && choose_snapshot(trace, question.since, fallback).snapshot.section ==
                            choose_snapshot(trace, question.at, fallback).snapshot.section) {
        throw Error(
            "the snapshot nearest to {} is the one that it would be compared with. For more snapshots, "
            "record with "
            "--snapshot marks,exit or every:DURATION",
            *question.since);
    }
    Holders result = unfinished_holders(trace, question, fallback, question.focus);
    if (question.since || question.baseline != nullptr) {
        SnapshotQuestion before = question;
        if (question.since) before.at = question.since;
        Holders earlier =
            unfinished_holders(within_trace ? trace : *question.baseline, before, fallback, question.focus);
        Holder merged;
        merge_holders(merged, result.top, false);
        merge_holders(merged, earlier.top, true);
        result.top = std::move(merged);
        result.earlier_lost_bytes = earlier.lost_bytes;
        for (const std::string& caveat : earlier.chosen.caveats) {
            if (std::ranges::find(result.chosen.caveats, caveat) == result.chosen.caveats.end())
                result.chosen.caveats.push_back("In the earlier snapshot: " + caveat);
        }
        result.earlier = std::move(earlier.chosen);
    }
    finish_holders(result.top);
    cut_holders(result.top, question.depth);
    if (std::string caveat = small_snapshot_caveat(trace, result.chosen.snapshot); !caveat.empty())
        result.chosen.caveats.push_back(std::move(caveat));
    return result;
}

Json to_json(const Holders& holders) {
    Json json = snapshot_json(holders.chosen);
    json.add({{"lost_bytes", holders.lost_bytes}, {"name", holders.top.name()}});
    if (holders.earlier) {
        json.add(
            {{"since_seconds", holders.earlier->seconds},
             {"delta_lost_bytes", static_cast<int64_t>(holders.lost_bytes - holders.earlier_lost_bytes)}});
    }
    add_sums(json, holders.top, holders.earlier.has_value());
    return json;
}

}  // namespace memreel::query
