#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memreel::query {

// Keeps, of any number of valid names, the few that look most like a mistyped one.
class NearestNames {
public:
    explicit NearestNames(std::string_view mistyped, size_t most = 5) : mistyped_(mistyped), most_(most) {}

    void offer(std::string_view name);
    bool empty() const { return nearest_.empty(); }
    // Quoted and separated by commas, nearest first.
    std::string list() const;
    // The nearest, if it is near enough to be what was meant. Otherwise empty.
    std::string likely() const;

private:
    std::string mistyped_;
    size_t most_;
    std::vector<std::pair<size_t, std::string>> nearest_;
};

}  // namespace memreel::query
