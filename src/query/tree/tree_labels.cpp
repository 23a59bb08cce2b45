#include "query/tree/tree_labels.hpp"

#include "query/tree/size_class.hpp"

namespace memreel::query {
namespace {

constexpr std::string_view kSeparators = "/\\";

std::string_view or_else(std::string_view text, std::string_view fallback) {
    return text.empty() ? fallback : text;
}

std::string_view extension_of(std::string_view path) {
    const size_t last = path.find_last_of("./\\");
    return last != std::string_view::npos && path[last] == '.' ? path.substr(last) : "";
}

}  // namespace

TreeLabels::TreeLabels(const store::Trace& trace, std::span<const Axis> axes, const FrameRules& rules)
    : catalog_(trace.catalog()), frames_(trace.frames()), axes_(axes), rules_(rules), filter_(trace, rules) {}

std::optional<Label> TreeLabels::next(const BlockGroup& group, Position& position) {
    for (; position.axis < axes_.size(); position = {.axis = position.axis + 1}) {
        if (std::optional<Label> label = next_on_axis(group, position)) {
            label->axis = position.axis;
            return label;
        }
    }
    return std::nullopt;
}

std::optional<Label> TreeLabels::next_before_frames(const BlockGroup& group, Position& position) {
    for (; !has_ended(position); position = {.axis = position.axis + 1}) {
        const AxisKind kind = axes_[position.axis].kind;
        if (kind == AxisKind::kStack || kind == AxisKind::kCallers) break;
        if (std::optional<Label> label = next_on_axis(group, position)) {
            label->axis = position.axis;
            return label;
        }
    }
    return std::nullopt;
}

const std::string& TreeLabels::name(const Label& label) const {
    return label.name < frames_.name_count() ? frames_[static_cast<store::NameId>(label.name)]
                                             : texts_[label.name - frames_.name_count()];
}

std::optional<Label> TreeLabels::next_on_axis(const BlockGroup& group, Position& position) {
    const Site& site = catalog_[group.site];
    switch (axes_[position.axis].kind) {
        case AxisKind::kStack:
        case AxisKind::kCallers: return next_call(group, position);
        case AxisKind::kScope: return next_scope(site, position);
        case AxisKind::kAssetPath: return next_folder(site, position);
        case AxisKind::kHolder: return next_holder(group, position);
        default:
            if (position.taken++ != 0) return std::nullopt;
            return only_label(axes_[position.axis], group);
    }
}

std::optional<Label> TreeLabels::next_call(const BlockGroup& group, Position& position) {
    if (position.taken == 0) position.inner = inner_end(group);
    while (step(position)) {
        if (const std::optional<Label> label = label_at(position)) return label;
    }
    return std::nullopt;
}

uint64_t TreeLabels::order_of(const Position& position) {
    const auto [stack, inlined] = position.inner;
    const uint64_t rank =
        axes_[position.axis].kind == AxisKind::kStack ? ancestry().place_in_preorder(stack) : index_of(stack);
    return rank << 32 | inlined;
}

bool TreeLabels::step(Position& position) {
    FrameFilter::Call& call = position.call;
    if (axes_[position.axis].kind == AxisKind::kCallers) {
        call = position.taken++ == 0 ? position.inner : filter_.caller_of(call);
        return call.stack != StackId::kEmpty;
    }
    if (call == position.inner) return false;
    if (position.taken != 0 && call.inlined + 1 < filter_.chain(call.stack).size()) {
        ++call.inlined;
    } else {
        call = {ancestry().outer_part(position.inner.stack, ++position.taken), 0};
    }
    return true;
}

std::optional<Label> TreeLabels::label_at(const Position& position) {
    if (filter_.is_hidden(position.call)) return std::nullopt;
    Label label = function_label(position.call);
    label.axis = position.axis;
    return label;
}

std::optional<Label> TreeLabels::next_scope(const Site& site, Position& position) {
    const std::span<const ScopeId> open = scopes().of(site.scope);
    const size_t index = position.taken++;
    if (open.empty() && index == 0) return text_label("(no scope)");
    if (index >= open.size()) return std::nullopt;
    const ScopeNode& scope = catalog_[open[index]];
    return text_label(catalog_[scope.kind] + ": " + catalog_[scope.text]);
}

std::optional<Label> TreeLabels::next_folder(const Site& site, Position& position) {
    const std::string* asset = scopes().text(site.scope, "asset");
    const std::string_view path = asset != nullptr ? *asset : std::string_view("(no asset)");
    if (position.taken > path.size()) return std::nullopt;
    const std::string_view rest = path.substr(position.taken);
    const std::string_view piece = rest.substr(0, rest.find_first_of(kSeparators));
    position.taken += static_cast<uint32_t>(piece.size() + 1);
    return text_label(piece);
}

std::optional<Label> TreeLabels::next_holder(const BlockGroup& group, Position& position) {
    const size_t index = position.taken++;
    if (group.place && index < group.place->holders.size()) return text_label(group.place->holders[index]);
    return index == 0 ? std::optional(text_label("(no holder)")) : std::nullopt;
}

Label TreeLabels::only_label(const Axis& axis, const BlockGroup& group) {
    const Site& site = catalog_[group.site];
    const auto scope_label = [&](std::string_view kind) {
        const std::string* text = scopes().text(site.scope, kind);
        return text != nullptr ? text_label(*text) : text_label(fmt::format("(no {})", kind));
    };
    switch (axis.kind) {
        case AxisKind::kHeap: return text_label(catalog_.name_of(site.heap));
        case AxisKind::kThread: return text_label(or_else(catalog_[site.thread_name], "(unnamed thread)"));
        case AxisKind::kClass: return text_label(or_else(catalog_[site.class_name], "(no class)"));
        case AxisKind::kReachability:
            return text_label(group.place ? group.place->reachability : "(no snapshot)");
        case AxisKind::kType:
            return text_label(group.place && !group.place->type.empty() ? group.place->type
                                                                        : "(unknown type)");
        case AxisKind::kSize: return text_label(size_class_name(size_class_of(group.size)));
        case AxisKind::kExactSize: return text_label(fmt::format("{} B", group.size));
        case AxisKind::kAge: return text_label(kLifetimeClassNames[group.age]);
        case AxisKind::kComponent: return scope_label("component");
        case AxisKind::kScopeOfKind: return scope_label(axis.scope_kind);
        case AxisKind::kAssetType: {
            const std::string* asset = scopes().text(site.scope, "asset");
            return text_label(asset != nullptr ? extension_of(*asset) : "(no asset)");
        }
        default: return allocation_site_label(axis.kind, site.stack);
    }
}

Label TreeLabels::allocation_site_label(AxisKind axis, StackId stack) {
    const FrameFilter::Call allocation_site = filter_.allocation_site(stack);
    if (allocation_site.stack == StackId::kEmpty) return text_label("(no stack)");
    if (axis == AxisKind::kFunction) return function_label(allocation_site);
    if (axis == AxisKind::kModule) {
        // The site's own module would nearly always be the program.
        const ModuleId module = catalog_[catalog_[filter_.first_asker(stack).stack].frame].module;
        return text_label(module == ModuleId::kNone ? "(no module)" : frames_.module_name(module));
    }
    const store::Location& location = filter_.location(allocation_site);
    const std::string& file = frames_[location.file];
    if (file.empty()) return text_label("(unknown file)");
    return text_label(axis == AxisKind::kFile ? file : fmt::format("{}:{}", file, location.line));
}

FrameFilter::Call TreeLabels::inner_end(const BlockGroup& group) {
    const StackId stack = catalog_[group.site].stack;
    return rules_.hide_wrappers ? filter_.allocation_site(stack) : filter_.innermost(stack);
}

Label TreeLabels::function_label(FrameFilter::Call call) const {
    const store::Location& location = filter_.location(call);
    return {0, static_cast<uint32_t>(location.function), location.file, location.line};
}

Label TreeLabels::text_label(std::string_view text) {
    if (const auto known = text_names_.find(text); known != text_names_.end()) return {.name = known->second};
    const auto name = static_cast<uint32_t>(frames_.name_count() + texts_.size());
    text_names_.emplace(texts_.emplace_back(text), name);
    return {.name = name};
}

StackAncestry& TreeLabels::ancestry() { return ancestry_ ? *ancestry_ : ancestry_.emplace(catalog_); }

const ScopesInForce& TreeLabels::scopes() { return scopes_ ? *scopes_ : scopes_.emplace(catalog_); }

}  // namespace memreel::query
