#include "query/tree/node_blocks.hpp"

#include <algorithm>
#include <span>
#include <string>

#include "base/size.hpp"
#include "query/tree/size_class.hpp"

namespace memreel::query {

NodeBlocks blocks_of_node(const store::Trace& trace, const TreeQuestion& question, const Progress& progress) {
    const std::span<const Axis> axes = question.shape.axes;
    if (size_detail_for(axes) == SizeDetail::kNone || question.node.empty())
        return {sites_of_node(trace, question, progress), question.criteria};

    TreeQuestion whole = question;
    whole.node.clear();
    if (!needs_ages(axes) && !needs_snapshot(axes)) {
        whole.measure = Measure::kAllocated;
        whole.at = whole.since = whole.until = std::nullopt;
    }
    const Subtree subtree =
        find_subtree(trace, tree_of(trace, whole, progress).groups, question.shape, question.node);
    NodeBlocks blocks{.criteria = question.criteria};
    for (const BlockGroup& group : subtree.groups) blocks.sites.push_back(group.site);
    std::ranges::sort(blocks.sites);
    blocks.sites.erase(std::unique(blocks.sites.begin(), blocks.sites.end()), blocks.sites.end());
    if (blocks.sites.empty()) return blocks;

    const SizeDetail above = size_detail_for(axes.first(subtree.labels.front().axis + 1));
    if (above == SizeDetail::kNone) return blocks;
    uint64_t least = subtree.groups.front().size;
    uint64_t most = least;
    if (above == SizeDetail::kClass) {
        const size_t size_class = size_class_of(most);
        least = size_class == 0 ? 0 : largest_in_size_class(size_class - 1) + 1;
        most = largest_in_size_class(size_class);
    }
    const BlockCriteria& given = question.criteria;
    blocks.criteria.min_size =
        std::to_string(given.min_size ? std::max(least, parse_size(*given.min_size)) : least);
    blocks.criteria.max_size =
        std::to_string(given.max_size ? std::min(most, parse_size(*given.max_size)) : most);
    return blocks;
}

}  // namespace memreel::query
