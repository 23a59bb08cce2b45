#include "cli/top/table.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/text/format.hpp"
#include "cli/text/growth_text.hpp"
#include "cli/text/terminal.hpp"
#include "cli/text/wording.hpp"
#include "names/short_name.hpp"
#include "query/summary/coverage.hpp"

namespace memreel::cli {
namespace {

using query::SiteActivity;

constexpr size_t kTopCurveColumns = 13;
constexpr size_t kCallersInRow = 8;
constexpr size_t kCallersInPane = 64;

std::string format_frequency(double per_second) {
    return per_second > 0 && per_second < 10
               ? fmt::format("{:.1f}", per_second)
               : format_count(static_cast<uint64_t>(std::min(per_second + 0.5, 1e18)));
}

struct TopColumn {
    std::string_view title;
    size_t width;
    size_t least_screen_width;  // a narrower screen has it only if the rows are sorted by it
    std::optional<SortKey> key;
    Piece (*cell)(const SiteActivity& row);
};

constexpr std::array<TopColumn, 7> kTopColumns = {{
    {"Live", 9, 44, SortKey::kLive,
     [](const SiteActivity& row) { return Piece{format_bytes(row.live_bytes)}; }},
    {"Blocks", 11, 140, {}, [](const SiteActivity& row) { return Piece{format_count(row.live_count)}; }},
    {"Growth", 12, 52, SortKey::kGrowth,
     [](const SiteActivity& row) {
         return Piece{row.delta_bytes == 0 ? "0" : format_rate(row.bytes_per_second),
                      row.trend == query::Trend::kSteady ? Look::kAlert : Look::kPlain};
     }},
    {"Allocs/s", 10, 64, SortKey::kAllocations,
     [](const SiteActivity& row) { return Piece{format_frequency(row.allocations_per_second)}; }},
    {"RSS", 9, 74, SortKey::kResident,
     [](const SiteActivity& row) {
         return Piece{row.resident_bytes ? format_bytes(*row.resident_bytes) : "?"};
     }},
    {"Curve",
     kTopCurveColumns + 1,
     100,
     {},
     [](const SiteActivity& row) {
         return Piece{sparkline(row.curve, kTopCurveColumns), Look::kCurve};
     }},
    {"Trend",
     11,
     120,
     {},
     [](const SiteActivity& row) {
         return Piece{std::string(name_of(row.trend)),
                      row.trend == query::Trend::kSteady ? Look::kAlert : Look::kDim};
     }},
}};

std::vector<TopColumn> columns_for(size_t width, SortKey order) {
    std::vector<TopColumn> columns;
    for (const TopColumn& column : kTopColumns) {
        if (width >= column.least_screen_width || column.key == order) columns.push_back(column);
    }
    return columns;
}

std::string right_aligned(std::string_view text, size_t width) {
    return pad("", width - std::min(width, width_of(text))) + std::string(text) + " ";
}

double weight_for(SortKey order, const SiteActivity& row) {
    switch (order) {
        case SortKey::kGrowth: return static_cast<double>(row.delta_bytes);
        case SortKey::kAllocations: return row.allocations_per_second;
        case SortKey::kResident: return static_cast<double>(row.resident_bytes.value_or(0));
        default: return static_cast<double>(row.live_bytes);
    }
}

// The whole width in one look.
ScreenLine as_bar(const ScreenLine& line, size_t width, Look look) {
    std::string text;
    for (const Piece& piece : fit_line(line, width)) text += piece.text;
    return {{pad(text, width), look}};
}

}  // namespace

ScreenLine fit_line(const ScreenLine& line, size_t width) {
    ScreenLine fitted;
    for (const Piece& piece : line) {
        if (width == 0) break;
        fitted.push_back({fit(piece.text, width), piece.look});
        width -= std::min(width, width_of(piece.text));
    }
    return fitted;
}

void TopTable::show(Reading reading) {
    names_.reset();
    reading_ = std::move(reading);
    names_.emplace(*reading_->trace, reading_->question.wrappers);
    arrange();
}

void TopTable::sort_by(SortKey order) {
    order_ = order;
    selected_.reset();
    if (reading_) arrange();
}

void TopTable::arrange() {
    std::ranges::stable_sort(rows(), std::greater(), [&](const SiteActivity& row) {
        return std::pair(weight_for(order_, row), row.live_bytes);
    });
    position_ = 0;
    if (!selected_) return;
    const auto found =
        std::ranges::find_if(rows(), [&](const SiteActivity& row) { return key_of_row(row) == *selected_; });
    if (found != rows().end()) position_ = found - rows().begin();
}

void TopTable::move_selection(int64_t rows_down) {
    if (!reading_ || rows().empty()) return;
    position_ = std::clamp<int64_t>(static_cast<int64_t>(position_) + rows_down, 0, std::ssize(rows()) - 1);
    selected_ = key_of_row(rows()[position_]);
}

std::optional<query::SiteKey> TopTable::selected_site() const {
    if (!reading_ || reading_->activity.sites.empty()) return std::nullopt;
    return key_of(*reading_->trace, reading_->activity.sites[position_].site);
}

std::vector<std::string> TopTable::stack_lines(StackId stack) {
    return describe_callers(*reading_->trace, names_->callers(stack, kCallersInPane));
}

TopTable::RowKey TopTable::key_of_row(const SiteActivity& row) {
    RowKey key{key_of(*reading_->trace, row.site)};
    if (!reading_->question.site) return key;
    for (const store::Location& location : query::locations_of(*reading_->trace, row.stack))
        key.stack.push_back(
            fmt::format("{}:{}", reading_->trace->frames()[location.function], location.line));
    return key;
}

std::vector<ScreenLine> TopTable::heading() const {
    const store::Trace& trace = *reading_->trace;
    const query::Activity& activity = reading_->activity;
    const std::string& since = reading_->question.since;
    const std::string window =
        since.starts_with("end-") ? "window of " + printable(since.substr(4)) : "since " + printable(since);
    const std::string state = fmt::format(
        "{} {}{}, pid {}: ", query::state_of(trace), format_span(trace.seconds(trace.current_until())),
        trace.process().sample_gap != 0 ? ", sampled" : "", trace.process().pid);
    ScreenLine totals = {
        {"Live ", Look::kDim},       {format_bytes(activity.total.live_bytes), Look::kBold},
        {"  Growth ", Look::kDim},   {format_rate(activity.total.bytes_per_second), Look::kBold},
        {"  Allocs/s ", Look::kDim}, {format_frequency(activity.allocations_per_second), Look::kBold}};
    if (activity.resident_bytes)
        totals.insert(totals.end(),
                      {{"  RSS ", Look::kDim}, {format_bytes(*activity.resident_bytes), Look::kBold}});
    return {{{state, Look::kDim}, {shell_words(trace.process().command), Look::kBold}},
            totals,
            {{sparkline(activity.total.curve, query::kCurvePoints), Look::kCurve},
             {fmt::format("  the last {} ({})", format_span(activity.seconds), window), Look::kDim}}};
}

ScreenLine TopTable::site_pieces(std::span<const store::Location> callers, const SiteActivity& row) const {
    const store::Trace& trace = *reading_->trace;
    ScreenLine pieces = {{" " + describe_location(trace, row.site.location)}};
    if (trace.catalog()[row.site.heap].kind != HeapKind::kMalloc)
        pieces.push_back({" in " + printable(trace.catalog().name_of(row.site.heap)), Look::kDim});
    const std::vector<std::string> described = describe_callers(trace, callers);
    // The stacks of one site differ in their callers alone, perhaps only in a line, so those get the room.
    if (reading_->question.site && described.size() > 1) pieces.clear();
    for (size_t depth = 1; depth < described.size(); ++depth) {
        const bool is_brief = !reading_->question.site && callers[depth].function != store::NameId::kNone;
        pieces.push_back(
            {" ← " + (is_brief ? printable(names::short_name(trace.frames()[callers[depth].function]))
                               : described[depth]),
             reading_->question.site ? Look::kPlain : Look::kDim});
    }
    return pieces;
}

void TopTable::add_rows(std::vector<ScreenLine>& lines, size_t width, size_t count, bool shows_selection) {
    const std::vector<TopColumn> columns = columns_for(width, order_);
    ScreenLine titles;
    for (const TopColumn& column : columns)
        titles.push_back(
            {right_aligned((column.key == order_ ? "▼" : "") + std::string(column.title), column.width)});
    const std::optional<query::SiteKey>& site = reading_->question.site;
    titles.push_back({site ? " Callers of " + printable(names::short_name(site->function)) : " Site"});
    lines.push_back(shows_selection ? as_bar(titles, width, Look::kBold) : titles);

    count = std::min(count, rows().size());
    if (count == 0) return;
    first_shown_ = std::min({first_shown_, position_, rows().size() - count});
    first_shown_ = std::max(first_shown_ + count, position_ + 1) - count;
    const std::span shown = std::span(rows()).subspan(first_shown_, count);
    std::vector<StackId> stacks;
    for (const SiteActivity& row : shown) stacks.push_back(row.stack);
    const auto callers = names_->distinct_callers(stacks, kCallersInRow);
    for (size_t index = 0; index < count; ++index) {
        ScreenLine line;
        for (const TopColumn& column : columns) {
            Piece& cell = line.emplace_back(column.cell(shown[index]));
            cell.text = right_aligned(cell.text, column.width);
        }
        for (Piece& piece : site_pieces(callers[index], shown[index])) line.push_back(std::move(piece));
        const bool is_selected = shows_selection && first_shown_ + index == position_;
        lines.push_back(is_selected ? as_bar(line, width, Look::kInverse) : line);
    }
}

std::vector<ScreenLine> TopTable::lines(size_t width, size_t height, bool shows_selection) {
    constexpr size_t kLeastRows = 3;
    if (!reading_) return {};
    std::vector<ScreenLine> lines = heading();
    // A low screen keeps the totals, and gives the rest to the rows.
    if (shows_selection && height < kHeadingLines + kLeastRows) lines = {lines[1]};
    std::vector<std::string> stack;
    if (reading_->question.site && !rows().empty()) stack = stack_lines(rows()[position_].stack);
    const size_t room = height - std::min(height, lines.size() + 1);
    const size_t pane = stack.empty() ? 0 : std::min(stack.size() + 2, room / 2);
    add_rows(lines, width, room - pane, shows_selection);
    if (rows().empty()) lines.push_back({{"No blocks.", Look::kDim}});
    if (!stack.empty()) lines.insert(lines.end(), {{}, {{"The selected stack", Look::kBold}}});
    for (const std::string& call : stack) lines.push_back({{"  " + call}});
    lines.resize(std::min(lines.size(), height));
    for (ScreenLine& line : lines) line = fit_line(line, width);
    return lines;
}

}  // namespace memreel::cli
