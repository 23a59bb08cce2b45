#include <absl/strings/str_join.h>

#include "cli/args/block_arguments.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/format.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/wording.hpp"
#include "query/lifetimes/lifetime_sites.hpp"

namespace memreel::cli {
namespace {

constexpr uint64_t kDefaultSites = 10;
constexpr size_t kHistogramCells = 30;
constexpr size_t kCallersUnderSite = 3;

struct LifetimesArguments {
    TraceArgument trace;
    query::LifetimesQuestion question;
    std::optional<uint64_t> limit;
    bool json = false;
};

Json as_json(const store::Trace& trace, const query::RankedLifetimes& place, Json::Fields figures) {
    Json json = Json::object({{"heap", trace.catalog().name_of(place.site.heap)},
                              {"function", trace.frames()[place.site.location.function]},
                              {"file", trace.frames()[place.site.location.file]},
                              {"line", place.site.location.line},
                              {"allocations", place.allocated.count}});
    json.add(figures);
    json.add("stack", query::functions_of(trace, place.busiest_stack));
    json.add({{"callers",
               Json::array(place.callers, [&](store::NameId caller) { return trace.frames()[caller]; })},
              {"caller_shares", place.caller_shares},
              {"by_caller", Json::array(place.by_caller, [&](const query::CallerShare& share) {
                   const store::Location& caller = share.callers[1];
                   return Json::object({{"function", trace.frames()[caller.function]},
                                        {"file", trace.frames()[caller.file]},
                                        {"line", caller.line},
                                        {"count", share.count}});
               })}});
    return json;
}

void print_as_json(const store::Trace& trace, const query::LifetimeReport& report) {
    const query::Lifetimes& lifetimes = report.lifetimes;
    Json by_lifetime = Json::array();
    double microseconds = 1;
    for (const query::Tally& tally : lifetimes.by_lifetime) {
        const Json below = &tally == &lifetimes.by_lifetime.back() ? Json() : Json(microseconds / 1e6);
        by_lifetime.push(
            Json::object({{"below_seconds", below}, {"count", tally.count}, {"bytes", tally.bytes}}));
        microseconds *= 10;
    }
    Json by_size = Json::array();
    for (size_t index = 0; index < query::kSizeClasses; ++index) {
        const query::Tally& tally = lifetimes.by_size[index];
        if (tally.count == 0) continue;
        by_size.push(Json::object({{"up_to_size", query::largest_in_size_class(index)},
                                   {"count", tally.count},
                                   {"bytes", tally.bytes}}));
    }
    Json short_lived = Json::array();
    for (const query::RankedLifetimes& place : report.short_lived) {
        short_lived.push(
            as_json(trace, place, {{"count", place.short_lived.count}, {"bytes", place.short_lived.bytes}}));
    }
    Json chains = Json::array();
    for (const query::RankedLifetimes& place : report.reallocating) {
        chains.push(as_json(trace, place,
                            {{"reallocations", place.reallocations},
                             {"copies", place.copied.count},
                             {"copied_bytes", place.copied.bytes},
                             {"chains", place.chains},
                             {"longest_chain", place.longest_chain},
                             {"largest_size", place.largest_reallocation}}));
    }
    const Json answer = Json::object({{"lifetimes", by_lifetime},
                                      {"never_freed", Json::object({{"count", lifetimes.never_ended.count},
                                                                    {"bytes", lifetimes.never_ended.bytes}})},
                                      {"sizes", by_size},
                                      {"threshold_seconds", trace.seconds(report.threshold)},
                                      {"short_lived", short_lived},
                                      {"realloc_chains", chains}});
    print_json(dated_if_live(trace, answer));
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

// Under a site's row: where `count` of its calls came from. `indent` is the column of the shares.
void print_callers(const store::Trace& trace, const query::RankedLifetimes& place, uint64_t count,
                   size_t indent) {
    if (trace.frames()[place.site.location.function] == "main") return;
    const size_t width = std::max(terminal_width(), indent + 40) - indent;
    const std::span<const query::CallerShare> all = place.by_caller;
    for (const query::CallerShare& share : all.first(std::min(all.size(), kCallersUnderSite))) {
        const std::vector<std::string> chain = describe_callers(trace, share.callers);
        if (chain.size() < 2) continue;
        const std::string line = fmt::format("{:>6} from {}", format_percent(share.count, count),
                                             absl::StrJoin(chain.begin() + 1, chain.end(), " ← "));
        print("{:{}}{}\n", "", indent, styled(Style::kDim, fit(line, width)));
    }
    if (all.size() > kCallersUnderSite)
        print("{:{}}{}\n", "", indent + 7,
              styled(Style::kDim, "and " + counted(all.size() - kCallersUnderSite, "other caller")));
}

void print_as_text(const store::Trace& trace, const query::LifetimesQuestion& question,
                   const query::LifetimeReport& report) {
    if (const std::string filters =
            describe_filters(question.criteria, question.focus, question.since, question.until);
        !filters.empty())
        print("{}\n\n", filters);

    const query::Lifetimes& lifetimes = report.lifetimes;
    const Histogram sizes = histogram_of(lifetimes.by_size, query::size_class_name);
    if (sizes.empty()) return print("No blocks.\n");
    Histogram lives =
        histogram_of(lifetimes.by_lifetime, [](size_t index) { return query::kLifetimeClassNames[index]; });
    lives.emplace_back("never freed", lifetimes.never_ended);
    print_histogram("Lifetime", lives);
    print_histogram("Size", sizes);

    const auto site = [&](const query::RankedLifetimes& place) {
        return describe_location(trace, place.site.location) +
               styled(Style::kDim, " in " + printable(trace.catalog().name_of(place.site.heap)));
    };
    print("{}\n", styled(Style::kBold, "Ended within " + format_seconds(trace.seconds(report.threshold))));
    print("{}\n",
          styled(Style::kDim,
                 report.short_lived.empty() ? "None." : "       Blocks  Of its own      Bytes  Site"));
    for (const query::RankedLifetimes& place : report.short_lived) {
        print("{:>13} {:>11} {:>10}  {}\n", format_count(place.short_lived.count),
              format_percent(place.short_lived.count, place.allocated.count),
              format_bytes(place.short_lived.bytes), site(place));
        print_callers(trace, place, place.short_lived.count, 31);
    }
    print("\n{}\n", styled(Style::kBold, "Reallocation chains"));
    print("{}\n",
          styled(Style::kDim, report.reallocating.empty()
                                  ? "None."
                                  : "Reallocations     Chains    Longest    Largest     Copied  Site"));
    for (const query::RankedLifetimes& place : report.reallocating) {
        print("{:>13} {:>10} {:>10} {:>10} {:>10}  {}\n", format_count(place.reallocations),
              format_count(place.chains), format_count(place.longest_chain),
              format_bytes(place.largest_reallocation), format_bytes(place.copied.bytes), site(place));
        print_callers(trace, place, place.reallocations, 52);
    }
}

int run(const LifetimesArguments& options) {
    const OpenedTrace trace(options.trace);
    if (trace.process().sample_gap != 0)
        warn("reallocations are counted only for blocks too large for sampling to miss");
    query::LifetimesQuestion question = options.question;
    question.limit = options.limit.value_or(options.json ? UINT64_MAX : kDefaultSites);
    const query::LifetimeReport report = with_progress("Replaying", [&](const query::Progress& progress) {
        return query::lifetimes_of(trace, question, progress);
    });
    options.json ? print_as_json(trace, report) : print_as_text(trace, question, report);
    return kExitSuccess;
}

}  // namespace

Command lifetimes_command() {
    auto options = std::make_shared<LifetimesArguments>();
    return {
        .name = "lifetimes",
        .summary = "Show how long blocks live, their sizes, short-lived sites and realloc chains",
        .examples = {"memreel lifetimes app.reel --threshold 100us",
                     "memreel lifetimes app.reel --thread io --focus decode --since mark:loaded"},
        .parameters = with_block_filters(
            {
                options->trace.file(),
                option("--threshold", "TIME", "A block that ends within this is short-lived",
                       options->question.threshold),
                since_option(options->question.since),
                until_option(options->question.until),
                focus_option(options->question.focus),
                heap_option(options->question.heap),
                option("--limit", "N", "At most N sites in each list; text shows 10, JSON all",
                       options->limit),
                wrapper_option(options->question.wrappers),
                json_flag(options->json),
                options->trace.logread(),
            },
            options->question.criteria),
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
