#include <map>

#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json.hpp"
#include "cli/text/format.hpp"
#include "cli/text/wording.hpp"
#include "query/summary/lifetimes.hpp"

namespace memreel::cli {
namespace {

constexpr uint64_t kDefaultSites = 10;
constexpr size_t kHistogramCells = 30;
constexpr std::array<std::string_view, query::kLifetimeClasses> kLifetimeNames = {
    "below 1 µs", "1 to 10 µs", "10 to 100 µs", "0.1 to 1 ms",   "1 to 10 ms",    "10 to 100 ms",
    "0.1 to 1 s", "1 to 10 s",  "10 to 100 s",  "100 to 1000 s", "1000 s or more"};

struct LifetimesArguments {
    TraceArgument trace;
    std::string threshold = "1ms";
    std::string heap;
    std::optional<uint64_t> limit;
    std::vector<std::string> wrappers;
    bool json = false;
};

// The sites of one heap at which one line of code asked.
struct Place : query::SiteLifetimes {
    HeapId heap{};
    store::Location allocation_site;
    StackId busiest_stack{};
    uint64_t busiest_count = 0;
};

struct Places {
    std::vector<Place> short_lived;
    std::vector<Place> reallocating;
};

std::vector<Place> ranked(std::vector<Place> places, uint64_t most, auto figure) {
    std::erase_if(places, [&](const Place& place) { return figure(place) == decltype(figure(place)){}; });
    std::ranges::stable_sort(places, std::greater(), figure);
    places.resize(std::min<uint64_t>(places.size(), most));
    return places;
}

Places places_of(const store::Trace& trace, const query::Lifetimes& lifetimes,
                 const LifetimesArguments& options) {
    query::SiteNames names(trace, options.wrappers);
    std::vector<Place> places;
    std::map<std::tuple<HeapId, store::NameId, store::NameId, uint32_t>, size_t> positions;
    for (size_t index = 0; index < lifetimes.by_site.size(); ++index) {
        const query::SiteLifetimes& figures = lifetimes.by_site[index];
        if (figures.allocated.count == 0) continue;
        const Site& site = trace.catalog().sites[index];
        const store::Location allocation_site = names.allocation_site(site.stack);
        const auto [position, added] = positions.try_emplace(
            {site.heap, allocation_site.function, allocation_site.file, allocation_site.line}, places.size());
        Place& place =
            added ? places.emplace_back(Place{{}, site.heap, allocation_site}) : places[position->second];
        place += figures;
        if (figures.allocated.count > place.busiest_count) {
            place.busiest_count = figures.allocated.count;
            place.busiest_stack = site.stack;
        }
    }
    const uint64_t most = options.limit.value_or(options.json ? UINT64_MAX : kDefaultSites);
    return {ranked(places, most, [](const Place& place) { return place.short_lived.count; }),
            ranked(places, most,
                   [](const Place& place) { return std::pair(place.copied.bytes, place.reallocations); })};
}

Json as_json(const store::Trace& trace, const Place& place, const Json& figures) {
    Json json{{"heap", trace.catalog().name_of(place.heap)},
              {"function", trace.frames()[place.allocation_site.function]},
              {"file", trace.frames()[place.allocation_site.file]},
              {"line", place.allocation_site.line},
              {"allocations", place.allocated.count}};
    json.update(figures);
    json["stack"] = functions_of(trace, place.busiest_stack);
    return json;
}

void print_as_json(const store::Trace& trace, const query::Lifetimes& lifetimes, const Places& places,
                   Ticks threshold) {
    Json by_lifetime = Json::array();
    double microseconds = 1;
    for (const query::Tally& tally : lifetimes.by_lifetime) {
        const Json below = &tally == &lifetimes.by_lifetime.back() ? Json() : Json(microseconds / 1e6);
        by_lifetime.push_back({{"below_seconds", below}, {"count", tally.count}, {"bytes", tally.bytes}});
        microseconds *= 10;
    }
    Json by_size = Json::array();
    for (size_t index = 0; index < query::kSizeClasses; ++index) {
        const query::Tally& tally = lifetimes.by_size[index];
        if (tally.count == 0) continue;
        by_size.push_back({{"up_to_size", query::largest_in_size_class(index)},
                           {"count", tally.count},
                           {"bytes", tally.bytes}});
    }
    Json short_lived = Json::array();
    for (const Place& place : places.short_lived) {
        short_lived.push_back(
            as_json(trace, place, {{"count", place.short_lived.count}, {"bytes", place.short_lived.bytes}}));
    }
    Json chains = Json::array();
    for (const Place& place : places.reallocating) {
        chains.push_back(as_json(trace, place,
                                 {{"reallocations", place.reallocations},
                                  {"copies", place.copied.count},
                                  {"copied_bytes", place.copied.bytes},
                                  {"chains", place.chains},
                                  {"longest_chain", place.longest_chain},
                                  {"largest_size", place.largest_reallocation}}));
    }
    print_json(
        {{"lifetimes", std::move(by_lifetime)},
         {"never_freed", {{"count", lifetimes.never_ended.count}, {"bytes", lifetimes.never_ended.bytes}}},
         {"sizes", std::move(by_size)},
         {"threshold_seconds", trace.seconds(threshold)},
         {"short_lived", std::move(short_lived)},
         {"realloc_chains", std::move(chains)}});
}

using Histogram = std::vector<std::pair<std::string, query::Tally>>;

// From the first class that has a block to the last.
Histogram histogram_of(std::span<const query::Tally> tallies, auto name_of_class) {
    Histogram rows;
    for (size_t index = 0; index < tallies.size(); ++index) {
        if (!rows.empty() || tallies[index].count != 0)
            rows.emplace_back(name_of_class(index), tallies[index]);
    }
    while (!rows.empty() && rows.back().second.count == 0) rows.pop_back();
    return rows;
}

void print_histogram(std::string_view title, const Histogram& rows) {
    uint64_t total = 0;
    uint64_t most = 1;
    for (const auto& [name, tally] : rows) {
        total += tally.count;
        most = std::max(most, tally.count);
    }
    print("{}\n",
          styled(Style::kBold, fmt::format("{:<22} {:>13} {:>6} {:>10}", title, "Blocks", "Share", "Bytes")));
    for (const auto& [name, tally] : rows) {
        std::string bar = tally.count == 0 ? "" : tally.count * kHistogramCells < most ? "  ▏" : "  ";
        for (uint64_t cell = 0; cell < tally.count * kHistogramCells / most; ++cell) bar += "█";
        print("{} {:>13} {:>6} {:>10}{}\n", pad(name, 22), format_count(tally.count),
              format_percent(tally.count, total), format_bytes(tally.bytes), styled(Style::kCyan, bar));
    }
    print("\n");
}

void print_as_text(const store::Trace& trace, const query::Lifetimes& lifetimes, const Places& places,
                   Ticks threshold) {
    const Histogram sizes = histogram_of(lifetimes.by_size, query::size_class_name);
    if (sizes.empty()) return print("No blocks.\n");
    Histogram lives = histogram_of(lifetimes.by_lifetime, [](size_t index) { return kLifetimeNames[index]; });
    lives.emplace_back("never freed", lifetimes.never_ended);
    print_histogram("Lifetime", lives);
    print_histogram("Size", sizes);

    const auto site = [&](const Place& place) {
        return describe_location(trace, place.allocation_site) +
               styled(Style::kDim, " in " + printable(trace.catalog().name_of(place.heap)));
    };
    print("{}\n", styled(Style::kBold, "Ended within " + format_seconds(trace.seconds(threshold))));
    print("{}\n",
          styled(Style::kDim,
                 places.short_lived.empty() ? "None." : "       Blocks  Of its own      Bytes  Site"));
    for (const Place& place : places.short_lived) {
        print("{:>13} {:>11} {:>10}  {}\n", format_count(place.short_lived.count),
              format_percent(place.short_lived.count, place.allocated.count),
              format_bytes(place.short_lived.bytes), site(place));
    }
    print("\n{}\n", styled(Style::kBold, "Reallocation chains"));
    print("{}\n",
          styled(Style::kDim, places.reallocating.empty()
                                  ? "None."
                                  : "Reallocations     Chains    Longest    Largest     Copied  Site"));
    for (const Place& place : places.reallocating) {
        print("{:>13} {:>10} {:>10} {:>10} {:>10}  {}\n", format_count(place.reallocations),
              format_count(place.chains), format_count(place.longest_chain),
              format_bytes(place.largest_reallocation), format_bytes(place.copied.bytes), site(place));
    }
}

int run(const LifetimesArguments& options) {
    const OpenedTrace trace(options.trace);
    if (trace.process().sample_gap != 0)
        warn("reallocations are counted only for blocks too large for sampling to miss");
    const Ticks threshold = query::resolve_duration(trace, options.threshold);
    const query::Lifetimes lifetimes = [&] {
        ProgressBar bar("Replaying");
        return query::measure_lifetimes(trace, query::HeapSelection(trace, options.heap), {threshold},
                                        std::ref(bar));
    }();
    options.json ? print_as_json(trace, lifetimes, places_of(trace, lifetimes, options), threshold)
                 : print_as_text(trace, lifetimes, places_of(trace, lifetimes, options), threshold);
    return kExitSuccess;
}

}  // namespace

Command lifetimes_command() {
    auto options = std::make_shared<LifetimesArguments>();
    return {
        .name = "lifetimes",
        .summary = "Show how long blocks live, their sizes, short-lived sites and realloc chains",
        .examples = {"memreel lifetimes app.reel --threshold 100us"},
        .parameters =
            {
                options->trace.file(),
                option("--threshold", "TIME", "A block that ends within this is short-lived",
                       options->threshold),
                heap_option(options->heap),
                option("--limit", "N", "At most N sites in each list; text shows 10, JSON all",
                       options->limit),
                wrapper_option(options->wrappers),
                json_flag(options->json),
                options->trace.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
