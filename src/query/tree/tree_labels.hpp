#pragma once

#include <compare>
#include <deque>
#include <optional>

#include "query/sites/frame_filter.hpp"
#include "query/sites/stack_ancestry.hpp"
#include "query/tree/axes.hpp"
#include "query/tree/scopes.hpp"

namespace memreel::query {

// What one level of a tree says about a group of blocks. Groups with equal `axis` and `name` merge.
struct Label {
    uint32_t axis = 0;  // the position among the tree's axes
    uint32_t name = 0;  // a NameId, or above those a text of TreeLabels
    store::NameId file{};
    uint32_t line = 0;

    auto operator<=>(const Label&) const = default;
};

// Yields the labels on the way from the root of a tree down to a group, one at a time, so that
// nothing is spent on the levels that are pruned.
class TreeLabels {
public:
    // How far down the tree a group has come.
    struct Position {
        uint32_t axis = 0;
        uint32_t taken = 0;       // frames, scopes or characters of the axis
        FrameFilter::Call call;   // on an axis of frames, the one that was reached last
        FrameFilter::Call inner;  // the inner end of that axis
    };

    TreeLabels(const store::Trace& trace, std::span<const Axis> axes, const FrameRules& rules);

    bool in_focus(const BlockGroup& group) { return filter_.in_focus(catalog_[group.site].stack); }
    std::optional<Label> next(const BlockGroup& group, Position& position);
    // As next(), but it stops with nothing at the start of an axis of frames, where `position` then stands.
    std::optional<Label> next_before_frames(const BlockGroup& group, Position& position);
    bool has_ended(const Position& position) const { return position.axis == axes_.size(); }

    // The rest of an axis of frames depends only on the call at its inner end.
    FrameFilter::Call inner_end(const BlockGroup& group);
    // In this order of inner ends, those that go the same way on the axis are always neighbours.
    uint64_t order_of(const Position& position);
    // Moves to the next call on an axis of frames, hidden or not. False if the axis has none left.
    bool step(Position& position);
    // For the call that step() has reached. Nothing if it is hidden.
    std::optional<Label> label_at(const Position& position);

    const std::string& name(const Label& label) const;

private:
    std::optional<Label> next_on_axis(const BlockGroup& group, Position& position);
    std::optional<Label> next_call(const BlockGroup& group, Position& position);
    std::optional<Label> next_scope(const Site& site, Position& position);
    std::optional<Label> next_folder(const Site& site, Position& position);
    std::optional<Label> next_holder(const BlockGroup& group, Position& position);
    Label only_label(const Axis& axis, const BlockGroup& group);
    Label allocation_site_label(AxisKind axis, StackId stack);

    Label function_label(FrameFilter::Call call) const;
    Label text_label(std::string_view text);
    StackAncestry& ancestry();
    const ScopesInForce& scopes();

    const Catalog& catalog_;
    const store::FrameConverter& frames_;
    std::span<const Axis> axes_;
    const FrameRules& rules_;
    FrameFilter filter_;
    std::optional<StackAncestry> ancestry_;
    std::optional<ScopesInForce> scopes_;
    std::deque<std::string> texts_;
    absl::flat_hash_map<std::string_view, uint32_t> text_names_;
};

}  // namespace memreel::query
