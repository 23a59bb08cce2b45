#include <algorithm>

#include "cli/args/block_arguments.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/report/site_line.hpp"
#include "cli/text/format.hpp"
#include "cli/text/growth_text.hpp"
#include "cli/text/print_json.hpp"
#include "query/growth/growth.hpp"

namespace memreel::cli {
namespace {

constexpr uint64_t kDefaultGrowthRows = 15;
constexpr size_t kShrinkingRows = 3;
constexpr size_t kCurveColumns = 13;
constexpr size_t kShownCallers = 8;

struct GrowthArguments {
    TraceArgument trace;
    query::GrowthQuestion question;
    std::optional<uint64_t> limit;
    bool json = false;
};

class GrowthTable {
public:
    GrowthTable(const store::Trace& trace, const query::GrowthQuestion& question)
        : trace_(trace), by_stack_(question.by_stack), names_(trace, question.wrappers) {}

    void print_heading() const {
        const std::string curve = pad("Curve", kCurveColumns);
        print("{}\n", styled(Style::kDim,
                             figures("Growth", "Blocks", "Rate", "Live", curve, pad("Trend", 11)) + "Site"));
    }

    void print_rows(std::span<const query::SiteGrowth> rows) {
        std::vector<StackId> stacks;
        for (const query::SiteGrowth& row : rows) stacks.push_back(row.stack);
        const auto distinct = names_.distinct_callers(stacks, kShownCallers);
        for (size_t index = 0; index < rows.size(); ++index)
            print_row(rows[index],
                      by_stack_ ? distinct[index] : names_.callers(stacks[index], kShownCallers));
    }

private:
    // A narrow terminal does without the columns that matter least, to leave room for the site.
    std::string figures(std::string_view growth, std::string_view blocks, std::string_view rate,
                        std::string_view live, std::string_view curve, std::string_view trend) const {
        const bool is_wide = width_ >= 110;
        return fmt::format("{:>10}{} {:>12}{}  {}  {} ", growth,
                           is_wide ? fmt::format(" {:>10}", blocks) : "", rate,
                           is_wide ? fmt::format(" {:>9}", live) : "", curve, trend);
    }

    void print_row(const query::SiteGrowth& row, std::span<const store::Location> chain) const {
        std::vector<store::NameId> callers;
        for (size_t depth = 1; depth < chain.size(); ++depth) {
            if (chain[depth].function != store::NameId::kNone) callers.push_back(chain[depth].function);
        }
        const Style style = row.trend == query::Trend::kSteady ? Style::kYellow : Style::kDim;
        const std::string blocks = (row.delta_count < 0   ? "-"
                                    : row.delta_count > 0 ? "+"
                                                          : "") +
                                   format_count(std::abs(row.delta_count));
        const bool is_malloc = trace_.catalog()[row.site.heap].kind == HeapKind::kMalloc;
        const std::string heap =
            is_malloc ? "" : fit(" in " + printable(trace_.catalog().name_of(row.site.heap)), 20);
        const size_t used =
            width_of(figures("", "", "", "", pad("", kCurveColumns), pad("", 11))) + width_of(heap);
        print("{}{}{}\n",
              figures(format_change(row.delta_bytes), blocks, format_rate(row.bytes_per_second),
                      format_bytes(row.live_bytes), styled(Style::kCyan, sparkline(row.curve, kCurveColumns)),
                      styled(style, pad(name_of(row.trend), 11))),
              site_line(trace_.frames(), row.site.location, callers, std::max(width_, used + 24) - used),
              styled(Style::kDim, heap));
    }

    const store::Trace& trace_;
    bool by_stack_;
    query::SiteNames names_;
    size_t width_ = terminal_width();
};

void print_growth_verdict(const query::Growth& growth, std::string_view noun) {
    if (growth.steady_sites == 0) {
        print("\nNothing grows steadily.\n");
    } else {
        constexpr double kHour = 3600;
        print("\nSteady growth, at {}: {}, which would be {} in an hour.\n",
              counted(growth.steady_sites, noun), format_rate(growth.steady_bytes_per_second),
              format_bytes(static_cast<uint64_t>(std::min(growth.steady_bytes_per_second * kHour, 1e18))));
    }
    // Less than a tenth of what the other sites have gained would not change the picture.
    if (growth.freed_old_bytes != 0 &&
        growth.total.delta_bytes / 9 < static_cast<int64_t>(growth.freed_old_bytes)) {
        print(
            "{} from before the attach was freed, so some sites may only have replaced their old blocks.\n"
            "Choose a --since at which {} has stopped shrinking.\n",
            format_bytes(growth.freed_old_bytes), kBeforeAttach);
    }
    for (const std::string& caveat : growth.caveats) {
        for (const std::string& line : wrap(printable(caveat), terminal_width())) print("{}\n", line);
    }
    if (query::has_fallen_since_peak(growth))
        print(
            "The heap was far larger in between. If the program cleaned up as it ended, add --until peak.\n");
}

void print_growth(const store::Trace& trace, const query::Growth& growth, const GrowthArguments& options) {
    const query::Change& total = growth.total;
    print("{}  {}\n",
          styled(Style::kBold,
                 fmt::format("{} between {} and {} ({}), to {} live", format_change(total.delta_bytes),
                             format_span(trace.seconds(growth.since.time)),
                             format_span(trace.seconds(growth.until.time)),
                             format_rate(total.bytes_per_second), format_bytes(total.live_bytes))),
          styled(Style::kCyan, sparkline(total.curve, query::kCurvePoints)));
    if (const std::string filters = describe_filters(options.question.criteria, options.question.focus);
        !filters.empty())
        print("{}\n", filters);
    const std::string_view noun = options.question.by_stack ? "stack" : "site";
    const std::span rows(growth.sites);
    if (!rows.empty()) {
        const size_t shrunk = std::ranges::count(rows, query::Trend::kShrinking, &query::SiteGrowth::trend);
        const size_t first = std::min<uint64_t>(options.limit.value_or(kDefaultGrowthRows), rows.size());
        const size_t last = std::min({shrunk, rows.size() - first, options.limit ? 0 : kShrinkingRows});
        GrowthTable table(trace, options.question);
        print("\n");
        table.print_heading();
        table.print_rows(rows.first(first));
        if (const size_t hidden = rows.size() - first - last; hidden != 0)
            print("{}\n", styled(Style::kDim, fmt::format("{:>10} and {} more; --limit shows them", "…",
                                                          format_count(hidden))));
        table.print_rows(rows.last(last));
    }
    print_growth_verdict(growth, noun);
}

int run_growth(const GrowthArguments& options) {
    const OpenedTrace trace(options.trace);
    query::GrowthQuestion question = options.question;
    if (options.json) question.limit = options.limit.value_or(UINT64_MAX);
    const query::Growth growth = with_progress("Measuring", [&](const query::Progress& progress) {
        return query::growth_of(trace, question, progress);
    });
    if (const std::string exec = why_ended_by_exec(trace); !exec.empty()) warn(exec);
    if (growth.is_since_moved) {
        warn(fmt::format("what came before {} was dropped, so growth counts from there",
                         format_span(trace.seconds(growth.since.time))));
    }
    options.json ? print_json(dated_if_live(trace, to_json(trace, growth)))
                 : print_growth(trace, growth, options);
    return kExitSuccess;
}

}  // namespace

Command growth_command() {
    auto options = std::make_shared<GrowthArguments>();
    query::GrowthQuestion& question = options->question;
    return {
        .name = "growth",
        .summary = "Show which sites have grown, how fast, and whether steadily or in a step",
        .examples = {"memreel growth server.reel", "memreel growth server.reel --since end-10min"},
        .parameters = with_block_filters(
            {
                options->trace.file(),
                option("--since", "T", fmt::format("The first instant: {}", kTimeForms), question.since),
                option("--until", "T", "The second instant", question.until),
                heap_option(question.heap),
                focus_option(question.focus),
                flag("--stacks", "A row for each stack, to tell the callers of a site apart",
                     question.by_stack),
                option("--limit", "N", "At most N rows; text shows 15, JSON all", options->limit),
                wrapper_option(question.wrappers),
                json_flag(options->json),
                options->trace.logread(),
            },
            question.criteria),
        .run = [options] { return run_growth(*options); },
    };
}

}  // namespace memreel::cli
