#include "server/describe.hpp"
#include "server/routes.hpp"
#include "server/tree_question.hpp"

namespace memreel::server {
namespace {

constexpr size_t kMaxLines = 200;

// The lines of the node's function through which its blocks were allocated, the heaviest first.
Json lines_json(const store::Trace& trace, const query::Subtree& subtree) {
    std::map<std::pair<store::NameId, uint32_t>, std::pair<uint64_t, uint64_t>> sums;
    for (size_t i = 0; i < subtree.groups.size(); ++i) {
        if (subtree.labels[i].file == store::NameId::kNone) continue;
        auto& [bytes, count] = sums[{subtree.labels[i].file, subtree.labels[i].line}];
        bytes += subtree.groups[i].bytes;
        count += subtree.groups[i].count;
    }
    std::vector<std::pair<std::pair<store::NameId, uint32_t>, std::pair<uint64_t, uint64_t>>> sorted(
        sums.begin(), sums.end());
    std::ranges::stable_sort(sorted, std::greater(), [](const auto& line) { return line.second; });
    BoundedList lines(200'000);
    for (const auto& [place, sum] : std::span(sorted).first(std::min(sorted.size(), kMaxLines))) {
        lines.add(object({{"file", trace.frames()[place.first]},
                          {"line", place.second},
                          {"bytes", sum.first},
                          {"count", sum.second}}));
    }
    return lines.values();
}

}  // namespace

// One node of a tree: its whole name, its figures, its source lines and its heaviest stack.
Json node_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const TreeQuestion question(request);
    const query::Subtree subtree =
        query::find_subtree(trace, question.groups(), question.shape(), question.path());
    std::vector<std::string> path = subtree.path;
    if (subtree.groups.empty()) {
        // It is empty now, but may have had blocks at another time.
        std::vector<query::BlockGroup> ever;
        for (const SiteId site : question.sites()) ever.push_back({site});
        path = query::find_subtree(trace, ever, question.shape(), question.path()).path;
    }
    if (path.size() < question.path().size()) path = {"Not in this tree"};
    if (path.empty()) path = {"Everything"};

    query::BlockGroup sum;
    for (const query::BlockGroup& group : subtree.groups) {
        sum.bytes += group.bytes;
        sum.count += group.count;
    }
    const auto heaviest = std::ranges::max_element(subtree.groups, {}, &query::BlockGroup::bytes);
    return object({
        {"name", brief(path.back())},
        {"whole", clipped(path.back(), 50'000)},
        {"bytes", sum.bytes},
        {"count", sum.count},
        {"lines", lines_json(trace, subtree)},
        {"heaviest",
         subtree.groups.empty() ? Json() : stack_json(trace, trace.catalog()[heaviest->site].stack, 200'000)},
    });
}

}  // namespace memreel::server
