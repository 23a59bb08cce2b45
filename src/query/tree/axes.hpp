#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "query/tree/block_groups.hpp"

namespace memreel::query {

enum class AxisKind : uint8_t {
    kHeap,
    kStack,
    kCallers,
    kFunction,
    kLine,
    kFile,
    kModule,
    kThread,
    kSize,
    kExactSize,
    kAge,
    kScope,
    kAssetType,
    kAssetPath,
    kComponent,
    kClass,
    kScopeOfKind,
    // These need a snapshot.
    kReachability,
    kHolder,
    kType,
};

// Whether the nodes of the axis are named after functions.
constexpr bool names_functions(AxisKind axis) {
    return axis == AxisKind::kStack || axis == AxisKind::kCallers || axis == AxisKind::kFunction;
}

// One way to divide blocks. It adds a level to a tree, or one for each frame, scope or folder.
struct Axis {
    AxisKind kind{};
    std::string scope_kind;  // of kScopeOfKind

    bool operator==(const Axis&) const = default;
};

// A list of axes under the name that MemTrace has for it.
struct Perspective {
    std::string_view name;
    std::string_view axes;
};

std::span<const Perspective> perspectives();
std::string_view axis_name(AxisKind axis);
// Of the axes that every trace has, and of those that need a snapshot.
std::span<const std::string_view> axis_names();
std::span<const std::string_view> snapshot_axis_names();

// Names of axes or perspectives, in any letter case, separated by commas.
std::vector<Axis> parse_axes(std::string_view text);

SizeDetail size_detail_for(std::span<const Axis> axes);
bool needs_ages(std::span<const Axis> axes);
bool needs_snapshot(std::span<const Axis> axes);

}  // namespace memreel::query
