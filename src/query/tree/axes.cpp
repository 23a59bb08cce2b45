#include "query/tree/axes.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "query/sites/nearest_names.hpp"

namespace memreel::query {
namespace {

constexpr size_t kMaxAxes = 32;

constexpr std::array<std::string_view, index_of(AxisKind::kType) + 1> kNames = {
    "heap",      "stack", "callers",    "function",     "line",   "file",       "module",
    "thread",    "size",  "exact-size", "age",          "scope",  "asset-type", "asset-path",
    "component", "class", "scope:KIND", "reachability", "holder", "type"};

constexpr std::array<Perspective, 5> kPerspectives = {{
    {"Heap/Stack", "heap,stack"},
    {"Heap/Stack (Reverse)", "heap,callers"},
    {"Heap/Asset Type/Asset Path", "heap,asset-type,asset-path,stack"},
    {"Asset Type/Heap", "asset-type,heap"},
    {"Heap/Component Type/Stack", "heap,component,stack"},
}};

// Without letter case, spaces and punctuation, so that `heap-stack-reverse` needs no quotes.
std::string letters_of(std::string_view name) {
    std::string letters;
    for (const char letter : name) {
        if (std::string_view(" \t\r\n-_/()").find(letter) == std::string_view::npos) letters += letter;
    }
    absl::AsciiStrToLower(&letters);
    return letters;
}

Axis parse_axis(const std::string& name) {
    const std::string letters = letters_of(name);
    if (letters.starts_with("scope:")) return {AxisKind::kScopeOfKind, name.substr(name.find(':') + 1)};
    const auto* known = std::ranges::find(kNames, letters, letters_of);
    if (known != kNames.end()) return {static_cast<AxisKind>(known - kNames.begin())};

    NearestNames nearest(name, 3);
    std::string all;
    for (const std::string_view axis : kNames) {
        nearest.offer(axis);
        all += fmt::format("{}{}", all.empty() ? "" : ", ", axis);
    }
    for (const Perspective& perspective : kPerspectives) nearest.offer(perspective.name);
    throw Error("there is no axis '{}'; the nearest are {} (all axes: {})", name, nearest.list(), all);
}

std::vector<std::string> split(std::string_view text) {
    std::vector<std::string> names = absl::StrSplit(std::string(text), ',');
    for (std::string& name : names) absl::StripAsciiWhitespace(&name);
    std::erase(names, "");
    return names;
}

}  // namespace

std::span<const Perspective> perspectives() { return kPerspectives; }

std::string_view axis_name(AxisKind axis) { return kNames[index_of(axis)]; }

std::span<const std::string_view> axis_names() {
    return std::span(kNames).first(index_of(AxisKind::kReachability));
}

std::span<const std::string_view> snapshot_axis_names() {
    return std::span(kNames).subspan(axis_names().size());
}

bool needs_ages(std::span<const Axis> axes) {
    return std::ranges::find(axes, AxisKind::kAge, &Axis::kind) != axes.end();
}

bool needs_snapshot(std::span<const Axis> axes) {
    return std::ranges::any_of(axes, [](const Axis& axis) { return axis.kind >= AxisKind::kReachability; });
}

std::vector<Axis> parse_axes(std::string_view text) {
    std::vector<Axis> axes;
    for (const std::string& name : split(text)) {
        const auto* perspective = std::ranges::find_if(kPerspectives, [&](const Perspective& known) {
            return letters_of(known.name) == letters_of(name);
        });
        for (const std::string& axis : split(perspective == kPerspectives.end() ? name : perspective->axes)) {
            axes.push_back(parse_axis(axis));
        }
        if (axes.size() > kMaxAxes) throw Error("a tree can have at most {} axes", kMaxAxes);
    }
    if (axes.empty()) throw Error("no axis is named; give at least one, such as 'heap,stack'");
    return axes;
}

SizeDetail size_detail_for(std::span<const Axis> axes) {
    const auto has = [&](AxisKind kind) { return std::ranges::find(axes, kind, &Axis::kind) != axes.end(); };
    if (has(AxisKind::kExactSize)) return SizeDetail::kExact;
    return has(AxisKind::kSize) ? SizeDetail::kClass : SizeDetail::kNone;
}

}  // namespace memreel::query
