#include "query/tree/tree.hpp"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "query/random_traces.hpp"
#include "query/tree/size_class.hpp"

namespace memreel::test {
namespace {

using Path = std::vector<std::string>;
// Bytes and blocks of each node.
using Sums = std::map<Path, std::pair<uint64_t, uint64_t>>;

bool has(const std::vector<std::string>& patterns, const SourceLocation& frame) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
        return pattern == "file:" + frame.file || frame.function.find(pattern) != std::string::npos;
    });
}

Path naive_frame_labels(const std::string& axis, std::vector<SourceLocation> stack,
                        const query::FrameRules& rules) {
    std::erase_if(stack, [&](auto& frame) { return has(rules.hide, frame) || has({"MemTrace"}, frame); });
    std::vector<SourceLocation> to_allocation_site = stack;
    while (to_allocation_site.size() > 1 && to_allocation_site.back().function == "xmalloc")
        to_allocation_site.pop_back();
    if (axis == "stack" || axis == "callers") {
        Path labels;
        for (const SourceLocation& frame : rules.hide_wrappers ? to_allocation_site : stack)
            labels.push_back(frame.function);
        if (axis == "callers") std::ranges::reverse(labels);
        return labels;
    }
    if (to_allocation_site.empty()) return {"(no stack)"};
    const SourceLocation& allocation_site = to_allocation_site.back();
    if (axis == "function") return {allocation_site.function};
    if (axis == "file") return {allocation_site.file};
    if (axis == "line") return {fmt::format("{}:{}", allocation_site.file, allocation_site.line)};
    return {std::array{"", "main.so", "load.so", "load.so", "load.so", "draw.so", "draw.so", "draw.so",
                       "xmalloc.so"}[allocation_site.line]};
}

Path naive_labels(const std::string& axis, const ModelSite& site, uint64_t size,
                  const query::FrameRules& rules) {
    std::map<std::string, std::string> innermost;
    Path scopes;
    for (const auto& [kind, text] : decltype(site.scopes)(site.scopes.rbegin(), site.scopes.rend())) {
        if (innermost.emplace(kind, text).second)
            scopes.insert(scopes.begin(), fmt::format("{}: {}", kind, text));
    }
    for (const std::string kind : {"asset", "component", "level"})
        innermost.emplace(kind, "(no " + kind + ")");
    const std::string& asset = innermost["asset"];

    if (axis == "heap") return {site.heap};
    if (axis == "thread") return {site.thread.empty() ? "(unnamed thread)" : site.thread};
    if (axis == "class") return {site.class_name.empty() ? "(no class)" : site.class_name};
    if (axis == "size") return {query::size_class_name(query::size_class_of(size))};
    if (axis == "exact-size") return {std::to_string(size) + " B"};
    if (axis == "scope") return scopes.empty() ? Path{"(no scope)"} : scopes;
    if (axis == "component") return {innermost["component"]};
    if (axis == "scope:level") return {innermost["level"]};
    if (axis == "asset-path") return absl::StrSplit(asset, absl::ByAnyChar("/\\"));
    if (axis != "asset-type") return naive_frame_labels(axis, site.stack, rules);
    if (asset == "(no asset)") return {asset};
    return {asset.ends_with("plain") ? "" : asset.substr(asset.rfind('.'))};
}

// Different axes may give equal names, which stay apart.
std::string key_of(query::AxisKind axis, const std::string& name) {
    return fmt::format("{} {}", index_of(axis), name);
}

Sums walked(const store::Trace& trace, std::span<const query::BlockGroup> groups,
            const query::TreeShape& shape) {
    Sums sums;
    Path path;
    std::vector<uint64_t> previous_bytes;
    query::walk_tree(trace, groups, shape, [&](const query::TreeNode& node) {
        path.resize(node.depth);
        if (node.depth != 0) path.back() = key_of(node.axis, node.name);
        EXPECT_TRUE(sums.emplace(path, std::pair(node.bytes, node.count)).second);
        previous_bytes.resize(node.depth + 1, UINT64_MAX);
        EXPECT_LE(node.bytes, std::exchange(previous_bytes.back(), node.bytes));
    });
    return sums;
}

TEST(Tree, EqualsTheReplayOnEveryAxis) {
    for_random_traces(20, [](const Case& test) {
        Path axes(query::axis_names().begin(), query::axis_names().end());
        axes.back() = "scope:level";
        std::erase(axes, "age");
        std::ranges::shuffle(axes, test.random);
        axes.resize(1 + test.below(3));
        query::TreeShape shape{.axes = query::parse_axes(absl::StrJoin(axes, ","))};
        shape.frames = {.wrappers = {"xmalloc"}, .hide_wrappers = test.below(2) == 0};
        if (test.below(3) == 0) shape.frames.hide = {"oa", "file:draw.c"};
        if (test.below(3) == 0) shape.frames.focus = {"parse", "blit"};
        if (test.below(3) == 0) shape.depth = test.below(5);
        if (test.below(3) == 0) shape.least_share = 0.125;
        const uint64_t at = test.any_event();
        const AnyFilter any(test);
        const query::Measure measure =
            test.below(3) == 0 ? query::Measure::kAllocated : query::Measure::kLive;

        Sums expected{{{}, {}}};
        for (const Stay& stay : test.model.stays) {
            const ModelSite& site = test.site_of(stay);
            const bool measured =
                measure == query::Measure::kLive
                    ? stay.is_live_after(at)
                    : stay.is_first && stay.born <= at && test.model.events[stay.born].kind != "reserve";
            const auto in_focus = [&](const SourceLocation& frame) { return has(shape.frames.focus, frame); };
            if (!measured || !any.accepts(test, stay, stay.born)) continue;
            if (!shape.frames.focus.empty() && std::ranges::none_of(site.stack, in_focus)) continue;
            Path path;
            for (size_t axis = 0; axis < axes.size(); ++axis) {
                for (const std::string& label : naive_labels(axes[axis], site, stay.size, shape.frames)) {
                    path.push_back(key_of(shape.axes[axis].kind, label));
                }
            }
            for (size_t depth = std::min(path.size(), shape.depth) + 1; depth-- > 0;) {
                path.resize(depth);
                expected[path].first += stay.size;
                ++expected[path].second;
            }
        }
        const uint64_t total = shape.least_share == 0 ? 0 : expected[{}].first;
        std::erase_if(expected, [&](const auto& node) { return node.second.first * 8 < total; });

        const std::vector<query::BlockGroup> groups = query::group_blocks(
            test.trace, test.step_after(at), measure, any.filter, query::size_detail_for(shape.axes));
        EXPECT_EQ(walked(test.trace, groups, shape), expected) << absl::StrJoin(axes, ",");
    });
}

}  // namespace
}  // namespace memreel::test
