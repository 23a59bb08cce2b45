#include "query/tree/tree_search.hpp"

#include <absl/strings/ascii.h>
#include <xxhash.h>

#include "names/short_name.hpp"

namespace memreel::query {
namespace {

// Returns a function of a label that calls `judge` only once for each name.
template <class Judge>
auto by_name(const TreeLabels& labels, Judge judge) {
    using Verdict = std::invoke_result_t<Judge, const std::string&, const Label&>;
    return [&labels, judge, verdicts = std::vector<std::optional<Verdict>>()](const Label& label) mutable {
        if (label.name >= verdicts.size()) verdicts.resize(size_t{label.name} + 1);
        std::optional<Verdict>& verdict = verdicts[label.name];
        if (!verdict) verdict = judge(labels.name(label), label);
        return *verdict;
    };
}

NodeKey key_of_label(const std::string& name, const Label& /*label*/) { return key_of(name); }

}  // namespace

NodeKey key_of(std::string_view name) { return NodeKey{XXH3_64bits(name.data(), name.size()) >> 24}; }

Subtree find_subtree(const store::Trace& trace, std::span<const BlockGroup> groups, const TreeShape& shape,
                     std::span<const NodeKey> keys) {
    TreeLabels labels(trace, shape.axes, shape.frames);
    auto key = by_name(labels, key_of_label);
    Subtree subtree;
    for (const BlockGroup& group : groups) {
        if (!labels.in_focus(group)) continue;
        TreeLabels::Position position;
        Label last;
        size_t depth = 0;
        for (; depth < keys.size(); ++depth) {
            const std::optional<Label> label = labels.next(group, position);
            if (!label || key(*label) != keys[depth]) break;
            if (subtree.path.size() == depth) subtree.path.push_back(labels.name(*label));
            last = *label;
        }
        if (depth < keys.size()) continue;
        subtree.groups.push_back(group);
        subtree.labels.push_back(last);
    }
    return subtree;
}

std::vector<BlockGroup> search_groups(const store::Trace& trace, std::span<const BlockGroup> groups,
                                      const TreeShape& shape, std::string_view text) {
    TreeLabels labels(trace, shape.axes, shape.frames);
    const std::string wanted = absl::AsciiStrToLower(std::string(text));
    const auto has_text = [&](const std::string& name) {
        return absl::AsciiStrToLower(name).find(wanted) != std::string::npos;
    };
    auto matches = by_name(labels, [&](const std::string& name, const Label& label) {
        return names_functions(shape.axes[label.axis].kind) ? has_text(names::short_name(name))
                                                            : has_text(name);
    });
    std::vector<BlockGroup> found;
    for (const BlockGroup& group : groups) {
        TreeLabels::Position position;
        std::optional<Label> label = labels.next(group, position);
        while (label && !matches(*label)) label = labels.next(group, position);
        if (label) found.push_back(group);
    }
    return found;
}

void weigh_nodes(const store::Trace& trace, std::span<const BlockGroup> groups, const TreeShape& shape,
                 std::span<ForeignNode> nodes) {
    absl::flat_hash_map<std::pair<size_t, NodeKey>, size_t> children;
    for (size_t i = 1; i < nodes.size(); ++i) children.try_emplace({nodes[i].parent, nodes[i].key}, i);
    TreeLabels labels(trace, shape.axes, shape.frames);
    auto key = by_name(labels, key_of_label);
    for (const BlockGroup& group : groups) {
        if (!labels.in_focus(group)) continue;
        TreeLabels::Position position;
        for (size_t node = 0;;) {
            nodes[node].bytes += group.bytes;
            nodes[node].count += group.count;
            const std::optional<Label> label = labels.next(group, position);
            const auto child = label ? children.find(std::pair(node, key(*label))) : children.end();
            if (child == children.end()) break;
            node = child->second;
        }
    }
}

}  // namespace memreel::query
