#pragma once

#include <algorithm>

#include "cli/args/command.hpp"
#include "cli/text/format.hpp"
#include "model/row.hpp"

namespace memreel::cli {

// A figure that every site has.
struct Metric {
    std::string_view name;
    uint64_t SiteTotal::*figure;
    bool is_bytes;
    bool is_live;  // at an instant, rather than summed up to it

    std::string format(uint64_t amount) const {
        return is_bytes ? format_bytes(amount) : format_count(amount);
    }
    std::string format_change(uint64_t before, uint64_t after) const {
        return after >= before ? "+" + format(after - before) : "-" + format(before - after);
    }
};

inline constexpr Metric kMetrics[] = {{"bytes", &SiteTotal::live_bytes, true, true},
                                      {"blocks", &SiteTotal::live_blocks, false, true},
                                      {"allocations", &SiteTotal::allocations, false, false},
                                      {"allocated-bytes", &SiteTotal::allocated_bytes, true, false}};

// `name` is one of kMetrics.
inline const Metric& metric_named(std::string_view name) {
    return *std::ranges::find(kMetrics, name, &Metric::name);
}

inline Parameter metric_option(std::string help, std::string& target) {
    Parameter parameter = option("--metric", "METRIC", std::move(help), target);
    for (const Metric& metric : kMetrics) parameter.choices.emplace_back(metric.name);
    return parameter;
}

}  // namespace memreel::cli
