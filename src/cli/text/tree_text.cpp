#include "cli/text/tree_text.hpp"

#include <map>

#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
#include "cli/text/wording.hpp"
#include "names/short_name.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kMaxTreeLines = 100;
// No share prunes a tree whose blocks all have size 0, or a long chain of folders, so there is a limit too.
constexpr size_t kMaxFittedLines = 3 * kMaxTreeLines;
constexpr double kMaxMinShare = 0.2;
constexpr size_t kFramesKeptAtEachEnd = 3;
constexpr size_t kFiguresWidth = 33;
constexpr size_t kNarrowestName = 24;

bool is_function(const query::TreeNode& node) { return node.depth != 0 && query::names_functions(node.axis); }

struct Line {
    const query::TreeNode* node = nullptr;  // or else the line stands for what is left out
    query::TreeNode::Pruned smaller;
    size_t frames_left_out = 0;
    size_t indent = 0;
    bool last = false;          // of its parent's children
    bool continues = false;     // the only callee or caller of the line above, and not indented
    bool repeats = false;       // the figures of the line above
    bool has_namesake = false;  // a sibling with the same short name
};

class TreeLayout {
public:
    TreeLayout(std::span<const query::TreeNode> nodes, const TreeStyle& style)
        : nodes_(nodes), style_(style), children_(nodes.size()) {
        std::vector<size_t> ancestors;
        for (size_t index = 0; index < nodes.size(); ++index) {
            ancestors.resize(nodes[index].depth);
            if (!ancestors.empty()) children_[ancestors.back()].push_back(index);
            ancestors.push_back(index);
        }
    }

    std::vector<Line> lines(double least_share) const {
        const double least = least_share * weight(nodes_.front());
        std::vector<Line> lines;
        std::vector<Line> waiting{{.node = nodes_.data(), .last = true}};
        while (!waiting.empty()) {
            lines.push_back(waiting.back());
            waiting.pop_back();
            if (lines.back().node != nullptr) add_children(lines.back(), least, waiting);
        }
        return style_.all_frames ? lines : abridged(lines);
    }

private:
    double weight(const auto& sums) const {
        return static_cast<double>(style_.by_count ? sums.count : sums.bytes);
    }

    void add_children(const Line& parent, double least, std::vector<Line>& waiting) const {
        const query::TreeNode& node = *parent.node;
        if (node.depth == style_.depth) return;
        query::TreeNode::Pruned smaller = node.pruned;
        std::vector<Line> shown;
        for (const size_t index : children_[parent.node - nodes_.data()]) {
            const query::TreeNode& child = nodes_[index];
            if (weight(child) >= least) {
                shown.push_back({.node = &child, .indent = parent.indent + 1});
            } else {
                smaller = {smaller.children + 1, smaller.bytes + child.bytes, smaller.count + child.count};
            }
        }
        if (smaller.children != 0 && (weight(smaller) >= least || !is_function(node))) {
            shown.push_back({.smaller = smaller, .indent = parent.indent + 1});
        }
        if (shown.empty()) return;
        shown.back().last = true;
        if (shown.size() > 1) find_namesakes(shown);
        const query::TreeNode* first = shown.front().node;
        if (shown.size() == 1 && first != nullptr && is_function(node) && first->axis == node.axis) {
            shown.front() = {first, {}, 0, parent.indent, parent.last, true, first->count == node.count};
        }
        waiting.insert(waiting.end(), shown.rbegin(), shown.rend());
    }

    static void find_namesakes(std::span<Line> siblings) {
        std::map<std::string, Line*> seen;
        for (Line& line : siblings) {
            if (line.node == nullptr || !is_function(*line.node)) continue;
            const auto [first, added] = seen.try_emplace(names::short_name(line.node->name), &line);
            if (!added) first->second->has_namesake = line.has_namesake = true;
        }
    }

    static std::vector<Line> abridged(std::span<const Line> lines) {
        std::vector<Line> kept;
        for (auto first = lines.begin(); first != lines.end();) {
            const auto end =
                std::find_if(first + 1, lines.end(), [](const Line& line) { return !line.continues; });
            const auto length = static_cast<size_t>(end - first);
            if (length > 2 * kFramesKeptAtEachEnd + 1) {
                kept.insert(kept.end(), first, first + kFramesKeptAtEachEnd);
                kept.push_back(
                    {nullptr, {}, length - 2 * kFramesKeptAtEachEnd, first->indent, first->last, true, true});
                const uint64_t count_above = first[kFramesKeptAtEachEnd - 1].node->count;
                first = end - kFramesKeptAtEachEnd;
                kept.emplace_back(*first).repeats = first->node->count == count_above;
                ++first;
            }
            kept.insert(kept.end(), std::exchange(first, end), end);
        }
        return kept;
    }

    std::span<const query::TreeNode> nodes_;
    const TreeStyle& style_;
    std::vector<std::vector<size_t>> children_;
};

std::string figures(const auto& sums, const query::TreeNode& root, bool by_count) {
    return fmt::format(
        "{:>10} {:>6} {:>13}  ", format_bytes(sums.bytes),
        by_count ? format_percent(sums.count, root.count) : format_percent(sums.bytes, root.bytes),
        format_count(sums.count));
}

std::string label(const Line& line, size_t width, bool whole) {
    if (line.frames_left_out != 0) return styled(Style::kDim, "… " + counted(line.frames_left_out, "frame"));
    if (line.node == nullptr)
        return styled(Style::kDim, "… " + format_count(line.smaller.children) + " smaller");
    const query::TreeNode& node = *line.node;
    const bool shorten = is_function(node) && !whole && !line.has_namesake;
    const std::string name = printable(shorten ? names::short_name(node.name) : node.name);
    if (!is_function(node)) {
        const bool is_path = node.axis == query::AxisKind::kFile || node.axis == query::AxisKind::kLine;
        return styled(Style::kBold, name.empty() ? "(empty)"
                                    : whole      ? name
                                                 : (is_path ? fit_end : fit)(name, width));
    }
    std::string place = describe_line(node.file, node.line);
    if (node.lines > 1) place += " and " + counted(node.lines - 1, "other line");
    if (place.empty()) return whole ? name : fit(name, width);
    const size_t room = std::max(width, width_of(place) + 2 + kNarrowestName) - width_of(place) - 2;
    return (whole ? name : fit(name, room)) + "  " + styled(Style::kCyan, place);
}

// `open` says for each level whether more children follow. Only the innermost `most` are drawn.
std::string branches(const Line& line, const std::vector<bool>& open, size_t most) {
    std::string drawn;
    const size_t first = line.indent - std::min(line.indent, most);
    for (size_t level = first; level < line.indent; ++level) {
        const bool own = level + 1 == line.indent && !line.continues;
        drawn += level == first && first != 0 ? "… "
                 : own                        ? (line.last ? "└ " : "├ ")
                 : open[level]                ? "│ "
                                              : "  ";
    }
    return drawn;
}

}  // namespace

double print_tree(std::span<const query::TreeNode> nodes, const TreeStyle& style) {
    const TreeLayout layout(nodes, style);
    double least_share = style.least_share;
    std::vector<Line> lines = layout.lines(least_share);
    while (style.fit_to_screen && lines.size() > kMaxTreeLines && least_share < kMaxMinShare) {
        lines = layout.lines(least_share += 0.01);
    }

    const size_t left_out = style.fit_to_screen ? lines.size() - std::min(lines.size(), kMaxFittedLines) : 0;
    lines.resize(lines.size() - left_out);
    const size_t width = std::max(terminal_width(), kFiguresWidth + 2 * kNarrowestName) - kFiguresWidth;
    print("{}\n", styled(Style::kDim, fmt::format("{:>10} {:>6} {:>13}", "Bytes", "Share", "Blocks")));
    std::vector<bool> open;
    for (const Line& line : lines) {
        open.resize(line.indent);
        if (!open.empty()) open.back() = !line.last;
        const std::string drawn = branches(line, open, width / 4);
        print("{}{}{}\n",
              line.repeats           ? std::string(kFiguresWidth, ' ')
              : line.node != nullptr ? figures(*line.node, nodes.front(), style.by_count)
                                     : figures(line.smaller, nodes.front(), style.by_count),
              styled(Style::kDim, drawn), label(line, width - width_of(drawn), style.all_frames));
    }
    if (left_out != 0)
        print("{}\n", styled(Style::kDim,
                             fmt::format("… {}; --min-percent 0 shows all", counted(left_out, "more line"))));
    return least_share;
}

}  // namespace memreel::cli
