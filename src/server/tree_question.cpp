#include "server/tree_question.hpp"

#include <absl/strings/str_split.h>

#include <array>
#include <charconv>

namespace memreel::server {
namespace {

constexpr int kKeyBase = 36;

std::vector<query::NodeKey> parse_path(const std::string& text) {
    std::vector<query::NodeKey> keys;
    for (const auto& part : absl::StrSplit(text, '.', absl::SkipEmpty())) {
        uint64_t key = 0;
        const auto [end, error] = std::from_chars(part.begin(), part.end(), key, kKeyBase);
        if (error != std::errc() || end != part.end())
            throw Error("node: '{}' is not a key", std::string(part));
        keys.push_back(query::NodeKey{key});
    }
    return keys;
}

}  // namespace

std::string key_text(query::NodeKey key) {
    std::array<char, 16> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), index_of(key), kKeyBase).ptr};
}

TreeQuestion::TreeQuestion(const Request& request)
    : request_(request),
      shape_{
          .axes = request.parsed("by", [&] { return query::parse_axes(request.text("by", "heap,stack")); }),
          .frames = {.hide = request.texts("hide"),
                     .focus = request.texts("focus"),
                     .hide_wrappers = request.choice("wrappers", {"show", "hide"}) == "hide"},
          .by_count = request.choice("weight", {"bytes", "count"}) == "count"},
      path_(parse_path(request.text("node", ""))),
      show_(request.choice("show", {"live", "surviving", "allocated"})) {}

std::vector<query::BlockGroup> TreeQuestion::searched(const store::Trace& trace,
                                                      std::vector<query::BlockGroup> groups) const {
    const std::string search = request_.text("search", "");
    if (search.empty()) return groups;
    return query::search_groups(trace, groups, shape_, search);
}

std::vector<query::BlockGroup> TreeQuestion::groups() const {
    const store::Trace& trace = request_.trace();
    query::BlockFilter filter{request_.heaps()};
    if (show_ != "live") {
        filter.since = request_.moment("since", "start").step;
        filter.until = request_.moment("until", "end").step;
    }
    const bool all = show_ == "allocated";
    return searched(trace,
                    query::group_blocks(trace, all ? filter.until : request_.moment("at", "peak").step,
                                        all ? query::Measure::kAllocated : query::Measure::kLive, filter,
                                        query::size_detail_for(shape_.axes), request_.progress()));
}

std::vector<query::BlockGroup> TreeQuestion::baseline_groups() const {
    const store::Trace& trace = *request_.workspace().baseline;
    const std::string heap = request_.text("heap", "");
    const Catalog& catalog = trace.catalog();
    const auto is_named = [&](const Heap& known) { return catalog[known.name] == heap; };
    if (std::ranges::none_of(catalog.heaps, is_named)) return {};
    const query::HeapSelection heaps(trace, heap);
    const bool all = show_ == "allocated";
    const query::Moment at = request_.parsed("baseline_at", [&] {
        return query::resolve_time(trace, all ? "end" : request_.text("baseline_at", "peak"), heaps);
    });
    return searched(
        trace, query::group_blocks(trace, at.step, all ? query::Measure::kAllocated : query::Measure::kLive,
                                   {heaps}, query::size_detail_for(shape_.axes), request_.progress()));
}

std::vector<SiteId> TreeQuestion::sites() const {
    const store::Trace& trace = request_.trace();
    const std::vector<query::BlockGroup> candidates =
        query::size_detail_for(shape_.axes) != query::SizeDetail::kNone
            ? groups()
            : searched(trace, query::group_blocks(trace, trace.steps(), query::Measure::kAllocated,
                                                  {request_.heaps()}, query::SizeDetail::kNone,
                                                  request_.progress()));
    std::vector<SiteId> sites;
    for (const query::BlockGroup& group : query::find_subtree(trace, candidates, shape_, path_).groups)
        sites.push_back(group.site);
    std::ranges::sort(sites);
    sites.erase(std::unique(sites.begin(), sites.end()), sites.end());
    return sites;
}

}  // namespace memreel::server
