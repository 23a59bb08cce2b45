#include "query/sites/nearest_names.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace memreel::query {
namespace {

// Only the start of a name counts, which bounds the work for each.
constexpr size_t kComparedBytes = 48;

int lower(char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }

size_t edit_distance(std::string_view from, std::string_view to) {
    from = from.substr(0, kComparedBytes);
    to = to.substr(0, kComparedBytes);
    std::array<size_t, kComparedBytes + 1> costs{};
    std::iota(costs.begin(), costs.end(), 0);
    for (const char letter : from) {
        size_t diagonal = costs[0]++;
        for (size_t i = 0; i < to.size(); ++i) {
            const size_t replace = diagonal + (lower(letter) == lower(to[i]) ? 0 : 1);
            diagonal = std::exchange(costs[i + 1], std::min({replace, costs[i] + 1, costs[i + 1] + 1}));
        }
    }
    return costs[to.size()];
}

}  // namespace

void NearestNames::offer(std::string_view name) {
    // A name that holds the mistyped one is near, however much longer it is.
    const bool holds = name.find(mistyped_) != std::string_view::npos;
    const size_t distance = holds ? 1 : edit_distance(mistyped_, name);
    const auto place =
        std::ranges::upper_bound(nearest_, distance, {}, [](auto& near) { return near.first; });
    if (static_cast<size_t>(place - nearest_.begin()) >= most_) return;
    if (std::ranges::any_of(nearest_, [&](auto& near) { return near.second == name; })) return;
    nearest_.emplace(place, distance, name);
    if (nearest_.size() > most_) nearest_.pop_back();
}

std::string NearestNames::likely() const {
    if (nearest_.empty()) return "";
    // Two letters that are swapped count as two mistakes.
    const auto& [distance, name] = nearest_.front();
    return distance <= std::max<size_t>(2, mistyped_.size() / 3) && distance < mistyped_.size() ? name : "";
}

std::string NearestNames::list() const {
    std::string text;
    for (const auto& [distance, name] : nearest_) text += (text.empty() ? "'" : ", '") + name + "'";
    return text;
}

}  // namespace memreel::query
