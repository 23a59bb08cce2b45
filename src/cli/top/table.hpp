// What `top` shows, as lines of printable text. It knows nothing of the terminal.
#pragma once

#include <string>
#include <vector>

#include "cli/top/reader.hpp"

namespace memreel::cli {

enum class Look : uint8_t { kPlain, kBold, kDim, kCurve, kAlert, kInverse };

struct Piece {
    std::string text;
    Look look = Look::kPlain;
};
using ScreenLine = std::vector<Piece>;

enum class SortKey : uint8_t { kLive, kGrowth, kAllocations, kResident };

class TopTable {
public:
    static constexpr size_t kHeadingLines = 4;  // the titles of the columns included

    explicit TopTable(SortKey order) : order_(order) {}

    // The selection stays with its row, once the user has moved it.
    void show(Reading reading);
    void sort_by(SortKey order);
    void move_selection(int64_t rows);
    void select(const query::SiteKey& site) { selected_ = {site}; }

    const std::optional<Reading>& reading() const { return reading_; }
    std::optional<query::SiteKey> selected_site() const;

    // At most `height` lines, of at most `width` columns. The rows scroll to keep the selection in sight.
    std::vector<ScreenLine> lines(size_t width, size_t height, bool shows_selection);

private:
    struct RowKey {
        query::SiteKey site;
        std::vector<std::string> stack;  // empty unless the rows are stacks

        bool operator==(const RowKey&) const = default;
    };

    std::vector<query::SiteActivity>& rows() { return reading_->activity.sites; }
    std::vector<std::string> stack_lines(StackId stack);
    RowKey key_of_row(const query::SiteActivity& row);
    void arrange();
    std::vector<ScreenLine> heading() const;
    ScreenLine site_pieces(std::span<const store::Location> callers, const query::SiteActivity& row) const;
    void add_rows(std::vector<ScreenLine>& lines, size_t width, size_t count, bool shows_selection);

    std::optional<Reading> reading_;
    std::optional<query::SiteNames> names_;
    SortKey order_;
    std::optional<RowKey> selected_;
    size_t position_ = 0;  // of the selection
    size_t first_shown_ = 0;
};

// Cuts a line off at `width` columns.
ScreenLine fit_line(const ScreenLine& line, size_t width);

}  // namespace memreel::cli
