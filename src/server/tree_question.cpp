#include "server/tree_question.hpp"

#include <absl/strings/str_split.h>

#include <array>
#include <charconv>

namespace memreel::server {
namespace {

constexpr int kKeyBase = 36;

std::vector<NodeKey> parse_path(const std::string& text) {
    std::vector<NodeKey> keys;
    for (const auto& part : absl::StrSplit(text, '.', absl::SkipEmpty())) {
        uint64_t key = 0;
        const auto [end, error] = std::from_chars(part.begin(), part.end(), key, kKeyBase);
        if (error != std::errc() || end != part.end())
            throw Error("node: '{}' is not a key", std::string(part));
        keys.push_back(NodeKey{key});
    }
    return keys;
}

}  // namespace

std::string key_text(NodeKey key) {
    std::array<char, 16> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), index_of(key), kKeyBase).ptr};
}

TreeQuestion::TreeQuestion(const Request& request)
    : request_(request),
      shape_{.axes = request.parsed("by", [&] { return parse_axes(request.text("by", "heap,stack")); }),
             .frames = {.hide = request.texts("hide"),
                        .focus = request.texts("focus"),
                        .hide_wrappers = request.choice("wrappers", {"show", "hide"}) == "hide"},
             .by_count = request.choice("weight", {"bytes", "count"}) == "count"},
      path_(parse_path(request.text("node", ""))),
      show_(request.choice("show", {"live", "surviving", "allocated"})) {}

std::vector<BlockGroup> TreeQuestion::searched(const Trace& trace, std::vector<BlockGroup> groups) const {
    const std::string search = request_.text("search", "");
    if (search.empty()) return groups;
    return search_groups(trace, groups, shape_, search);
}

std::vector<BlockGroup> TreeQuestion::groups() const {
    const Trace& trace = request_.trace();
    BlockFilter filter{request_.heaps()};
    if (show_ != "live") {
        filter.since = request_.moment("since", "start").step;
        filter.until = request_.moment("until", "end").step;
    }
    const bool all = show_ == "allocated";
    return searched(trace, group_blocks(trace, all ? filter.until : request_.moment("at", "peak").step,
                                        all ? Measure::kAllocated : Measure::kLive, filter,
                                        size_detail_for(shape_.axes), request_.progress()));
}

std::vector<BlockGroup> TreeQuestion::baseline_groups() const {
    const Trace& trace = *request_.workspace().baseline;
    const std::string heap = request_.text("heap", "");
    const Catalog& catalog = trace.catalog();
    const auto is_named = [&](const Heap& known) { return catalog[known.name] == heap; };
    if (std::ranges::none_of(catalog.heaps, is_named)) return {};
    const HeapSelection heaps(trace, heap);
    const bool all = show_ == "allocated";
    const Moment at = request_.parsed("baseline_at", [&] {
        return resolve_time(trace, all ? "end" : request_.text("baseline_at", "peak"), heaps);
    });
    return searched(trace, group_blocks(trace, at.step, all ? Measure::kAllocated : Measure::kLive, {heaps},
                                        size_detail_for(shape_.axes), request_.progress()));
}

std::vector<SiteId> TreeQuestion::sites() const {
    const Trace& trace = request_.trace();
    const std::vector<BlockGroup> candidates =
        size_detail_for(shape_.axes) != SizeDetail::kNone
            ? groups()
            : searched(trace, group_blocks(trace, trace.steps(), Measure::kAllocated, {request_.heaps()},
                                           SizeDetail::kNone, request_.progress()));
    std::vector<SiteId> sites;
    for (const BlockGroup& group : find_subtree(trace, candidates, shape_, path_).groups)
        sites.push_back(group.site);
    std::ranges::sort(sites);
    sites.erase(std::unique(sites.begin(), sites.end()), sites.end());
    return sites;
}

}  // namespace memreel::server
