#include "query/diff/line_matching.hpp"

#include <algorithm>
#include <compare>
#include <functional>

namespace memreel::query {
namespace {

using LineTotal = LineTotals::value_type;

// Only generated code has so many lines that allocate. Its lines are paired as they come.
constexpr size_t kMaxPairingsTried = 1 << 20;

// What speaks against a pairing, in order of weight.
struct PairingCost {
    size_t other_figures = 0;
    size_t other_lines = 0;
    double change = 0;

    auto operator<=>(const PairingCost&) const = default;

    PairingCost with(const LineTotal& a, const LineTotal& b) const {
        return {other_figures + (a.second == b.second ? 0 : 1),
                other_lines + (a.first.second == b.first.second ? 0 : 1),
                change + static_cast<double>(std::max(a.second, b.second) - std::min(a.second, b.second))};
    }
};

// For each of `few`, the position of its partner among `many`. The positions ascend.
std::vector<size_t> pair_in_order(const std::vector<LineTotal>& few, const std::vector<LineTotal>& many) {
    const size_t spare =
        few.size() * (many.size() - few.size()) > kMaxPairingsTried ? 0 : many.size() - few.size();
    // best[i][skipped] pairs the first `i` of few within the first `i + skipped` of many.
    std::vector best(few.size() + 1, std::vector<PairingCost>(spare + 1));
    for (size_t i = 1; i <= few.size(); ++i) {
        for (size_t skipped = 0; skipped <= spare; ++skipped) {
            best[i][skipped] = best[i - 1][skipped].with(few[i - 1], many[i - 1 + skipped]);
            if (skipped > 0) best[i][skipped] = std::min(best[i][skipped], best[i][skipped - 1]);
        }
    }
    std::vector<size_t> partners(few.size());
    for (size_t i = few.size(), skipped = spare; i > 0; --i) {
        while (skipped > 0 && best[i][skipped] == best[i][skipped - 1]) --skipped;
        partners[i - 1] = i - 1 + skipped;
    }
    return partners;
}

}  // namespace

std::vector<LineChange> diff_lines(const LineTotals& before, const LineTotals& after) {
    const std::vector<LineTotal> old_lines(before.begin(), before.end());
    const std::vector<LineTotal> new_lines(after.begin(), after.end());
    std::vector<LineChange> changes;
    changes.reserve(std::max(old_lines.size(), new_lines.size()));
    if (old_lines.size() <= new_lines.size()) {
        for (const auto& [place, amount] : new_lines)
            changes.push_back({place.first, place.second, 0, amount});
        const std::vector<size_t> partners = pair_in_order(old_lines, new_lines);
        for (size_t index = 0; index < partners.size(); ++index)
            changes[partners[index]].before = old_lines[index].second;
    } else {
        for (const auto& [place, amount] : old_lines)
            changes.push_back({place.first, place.second, amount, 0});
        const std::vector<size_t> partners = pair_in_order(new_lines, old_lines);
        for (size_t index = 0; index < partners.size(); ++index) {
            const auto& [place, amount] = new_lines[index];
            LineChange& change = changes[partners[index]];
            change = {place.first, place.second, change.before, amount};
        }
    }
    std::erase_if(changes, [](const LineChange& change) { return change.before == change.after; });
    std::ranges::stable_sort(changes, std::greater(), &LineChange::distance);
    return changes;
}

}  // namespace memreel::query
