#include "export/svg.hpp"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"
#include "names/short_name.hpp"
#include "query/seek/dropped.hpp"
#include "query/summary/coverage.hpp"
#include "query/tree/tree_search.hpp"

namespace memreel::exports {
namespace {

// In pixels.
constexpr double kGraphWidth = 1180;
constexpr size_t kGraphMargin = 10;
constexpr size_t kGraphTop = 52;
constexpr size_t kBoxHeight = 18;
constexpr double kLetterWidth = 6.7;  // of a monospaced font at 11 pixels

constexpr size_t kMaxGraphRows = 128;
constexpr size_t kMaxBoxes = 4000;

// XML has no way to write U+FFFE, U+FFFF or most control characters.
std::string xml_text(const std::string& printable_text) {
    return absl::StrReplaceAll(
        printable_text,
        {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\ufffe", "\ufffd"}, {"\uffff", "\ufffd"}});
}

struct FlameBox {
    std::string name;
    size_t depth = 0;
    uint64_t before = 0;  // the weight to its left
    uint64_t weight = 0;
    size_t pruned_children = 0;
    bool is_function = false;
};

std::vector<FlameBox> flame_boxes(const ExportRequest& request) {
    const std::vector<SiteTotal> totals = request.totals(request.at.step);
    std::vector<query::BlockGroup> groups;
    for (size_t site = 0; site < totals.size(); ++site) {
        const uint64_t weight = totals[site].*request.metric;
        if (weight != 0 && request.heaps.contains(request.trace.catalog().sites[site].heap))
            groups.push_back({.site = static_cast<SiteId>(site), .bytes = weight, .count = 1});
    }
    query::TreeShape shape{
        .frames = {.hide_wrappers = true}, .depth = kMaxGraphRows - 1, .least_share = 1 / kGraphWidth};
    if (request.heaps.heaps().size() <= 1) shape.axes = {{query::AxisKind::kStack}};

    for (;; shape.least_share *= 2) {
        std::vector<FlameBox> boxes;
        std::vector<uint64_t> next_left{0};  // by depth
        const auto add = [&](const query::TreeNode& node) {
            next_left.resize(node.depth + 1);
            const uint64_t before = next_left.back();
            next_left.back() += node.bytes;
            next_left.push_back(before);
            const bool is_function = node.depth != 0 && query::names_functions(node.axis);
            boxes.push_back({is_function ? names::short_name(node.name) : node.name, node.depth, before,
                             node.bytes, node.pruned.children, is_function});
        };
        query::walk_tree(request.trace, groups, shape, add, request.progress);
        if (boxes.size() <= kMaxBoxes) return boxes;
    }
}

// Functions of one class or namespace share a hue.
std::string fill_of_box(const FlameBox& box) {
    if (!box.is_function) return "#d5dcea";
    const uint64_t family = index_of(query::key_of(box.name.substr(0, box.name.rfind("::"))));
    return fmt::format("hsl({},62%,{}%)", family % 360, 78 + index_of(query::key_of(box.name)) % 7);
}

bool counts_bytes(const ExportRequest& request) {
    return request.metric == &SiteTotal::live_bytes || request.metric == &SiteTotal::allocated_bytes;
}

std::string graph_caption(const ExportRequest& request, const std::string& total) {
    const store::Trace& trace = request.trace;
    const char* what = request.metric == &SiteTotal::live_bytes    ? "live at"
                       : request.metric == &SiteTotal::live_blocks ? "blocks live at"
                       : request.metric == &SiteTotal::allocations ? "allocations up to"
                                                                   : "allocated up to";
    std::string caption =
        fmt::format("{} {} {}", total, what, format_seconds(trace.seconds(request.at.time)));
    if (!request.heaps.is_total()) caption += " in the heap " + request.heaps.name();
    if (!request.selection.has_whole_heaps()) caption += ", of the filtered blocks only";
    return caption;
}

// A picture travels without the warnings that its command printed.
std::vector<std::string> graph_warnings(const store::Trace& trace) {
    std::vector<std::string> lines;
    if (trace.process().sample_gap != 0) lines.emplace_back("All figures are estimates from a sample");
    if (const std::string why = query::why_incomplete(trace); !why.empty())
        lines.push_back("The trace is incomplete: " + why);
    if (trace.dropped())
        lines.push_back("The trace keeps only the latest events: " + query::describe_dropped(trace));
    if (query::has_children(trace))
        lines.emplace_back("The processes or programs that it started are not counted");
    return lines;
}

// An imported trace has no command.
std::string graph_title(const store::Trace& trace) {
    const std::vector<std::string>& command = trace.process().command;
    return command.empty() ? std::filesystem::path(trace.path()).filename().string()
                           : absl::StrJoin(command, " ");
}

}  // namespace

void write_svg(const ExportRequest& request, OutputFile& out) {
    const std::vector<FlameBox> boxes = flame_boxes(request);
    const auto format = [&](uint64_t weight) {
        return counts_bytes(request) ? format_bytes(weight) : format_count(weight);
    };
    const uint64_t whole = boxes.front().weight;
    const size_t rows = std::ranges::max(boxes, {}, &FlameBox::depth).depth + 1;
    const std::vector<std::string> warnings = graph_warnings(request.trace);
    const size_t top = kGraphTop + warnings.size() * kBoxHeight;
    const auto fitted = [](const std::string& text, double pixels) {
        return xml_text(fit(printable(text), static_cast<size_t>(pixels / kLetterWidth)));
    };

    out.write(fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="ui-monospace,Menlo,Consolas,DejaVu Sans Mono,monospace" font-size="11" fill="#1b1f27">)"
        "\n"
        R"(<rect width="{0}" height="{1}" fill="#fff"/>)"
        "\n"
        R"(<text x="{2}" y="21" font-size="14" font-weight="bold">{3}</text>)"
        "\n"
        R"(<text x="{2}" y="40">{4}</text>)"
        "\n",
        static_cast<size_t>(kGraphWidth) + 2 * kGraphMargin, top + rows * kBoxHeight + kGraphMargin,
        kGraphMargin, fitted(graph_title(request.trace), kGraphWidth * 11 / 14),
        fitted(graph_caption(request, format(whole)), kGraphWidth)));
    for (size_t line = 0; line < warnings.size(); ++line) {
        out.write(fmt::format(R"(<text x="{}" y="{}" font-size="10" fill="#9a4a00">{}</text>)"
                              "\n",
                              kGraphMargin, kGraphTop + line * kBoxHeight + 5,
                              fitted(warnings[line], kGraphWidth * 11 / 10)));
    }
    const double scale = kGraphWidth / static_cast<double>(std::max<uint64_t>(whole, 1));
    for (const FlameBox& box : boxes) {
        const double x = kGraphMargin + static_cast<double>(box.before) * scale;
        const double width = static_cast<double>(box.weight) * scale;
        const size_t y = top + box.depth * kBoxHeight;
        const std::string below = box.pruned_children == 0 ? ""
                                                           : fmt::format("; {} below it not drawn",
                                                                         format_count(box.pruned_children));
        out.write(fmt::format(
            R"(<g><title>{}: {}, {}{}</title><rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"/>)",
            fitted(box.name, kGraphWidth), format(box.weight), format_percent(box.weight, whole), below, x, y,
            std::max(width - 1, 0.5), kBoxHeight - 1, fill_of_box(box)));
        if (const double room = width - 8; room >= 3 * kLetterWidth) {
            const std::string with_figure = box.name + " " + format(box.weight);
            const bool fits = static_cast<double>(width_of(printable(with_figure))) * kLetterWidth <= room;
            out.write(fmt::format(R"(<text x="{:.1f}" y="{}">{}</text>)", x + 4, y + kBoxHeight - 5,
                                  fitted(fits ? with_figure : box.name, room)));
        }
        out.write("</g>\n");
    }
    out.write("</svg>\n");
}

}  // namespace memreel::exports
