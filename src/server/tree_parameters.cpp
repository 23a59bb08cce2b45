#include "server/tree_parameters.hpp"

#include <absl/strings/str_split.h>

#include <array>
#include <charconv>

#include "query/seek/parameters.hpp"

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

query::TreeQuestion tree_question(const Request& request) {
    query::TreeQuestion question{.heap = request.heap(),
                                 .search = request.text("search", ""),
                                 .node = parse_path(request.text("node", ""))};
    question.shape = {.axes = query::resolve_parameter(
                          "by", [&] { return query::parse_axes(request.text("by", "heap,stack")); }),
                      .frames = {.hide = request.texts("hide"),
                                 .focus = request.texts("focus"),
                                 .wrappers = request.workspace().wrappers,
                                 .hide_wrappers = request.choice("wrappers", {"show", "hide"}) == "hide"},
                      .by_count = request.choice("weight", {"bytes", "count"}) == "count"};
    question.criteria = request.criteria();

    // The page always sends its playhead and its range. `show` says which of them apply.
    const std::string show = request.choice("show", {"live", "surviving", "allocated"});
    if (show != "live") {
        question.since = request.optional_text("since");
        question.until = request.optional_text("until");
    }
    if (show == "allocated") {
        question.measure = query::Measure::kAllocated;
    } else {
        question.at = request.at();
    }
    return question;
}

std::optional<query::Baseline> baseline_of(const Request& request) {
    if (!request.baseline()) return std::nullopt;
    const std::string at = request.text("baseline_at", "peak");
    return query::Baseline{*request.baseline(), at == "cursor" ? std::nullopt : std::optional(at),
                           request.choice("side", {"new", "old"}) == "old"};
}

SidedQuestion sided_question(const Request& request) {
    const query::TreeQuestion question = tree_question(request);
    const std::optional<query::Baseline> baseline = baseline_of(request);
    if (!baseline || !baseline->is_drawn) return {request.trace(), question};
    return {baseline->trace, query::question_for(*baseline, request.trace(), question)};
}

}  // namespace memreel::server
