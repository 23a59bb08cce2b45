#include "cli/args/quantities.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/format.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/wording.hpp"
#include "query/address/address_history.hpp"
#include "query/summary/coverage.hpp"

namespace memreel::cli {
namespace {

constexpr uint64_t kDefaultTextLimit = 100;
// An address may have had more blocks than fit in memory, so they are fetched in pages.
constexpr uint64_t kPageBlocks = 1 << 19;

struct WhoArguments {
    TraceArgument trace;
    std::string address;
    std::string size = "1";
    std::optional<uint64_t> limit, last;
    std::optional<std::string> since, until;
    std::string heap;
    uint64_t frames = 4;
    std::vector<std::string> wrappers;
    bool json = false;
};

Json as_json(const store::Trace& trace, const query::Stamp& stamp, StackId stack) {
    return Json::object({{"seconds", trace.seconds(stamp.time)},
                         {"event", stamp.event},
                         {"thread", index_of(stamp.thread)},
                         {"stack", query::functions_of(trace, stack)}});
}

Json as_json(const store::Trace& trace, const query::BlockLifetime& lifetime) {
    const Site& site = trace.catalog()[lifetime.block.site];
    const std::optional<query::BlockLifetime::End>& end = lifetime.end;
    Json json = Json::object(
        {{"heap", trace.catalog().name_of(site.heap)},
         {"address", format_address(lifetime.block.address)},
         {"size", lifetime.block.size},
         {"allocated", as_json(trace, lifetime.allocated, site.stack)},
         {"freed", end ? as_json(trace, end->stamp, end->stack).add("cause", end->cause) : Json()}});
    if (lifetime.placed != lifetime.allocated) json.add("placed", as_json(trace, lifetime.placed, {}));
    return json;
}

void print_lifetime(const store::Trace& trace, query::SiteNames& names, const query::BlockLifetime& lifetime,
                    Range asked, size_t frames) {
    const auto print_event = [&](Style style, std::string_view what, const query::Stamp& stamp,
                                 StackId stack) {
        print(
            "  {} at {}{}\n", styled(style, what), describe_stamp(trace, stamp.time, stamp.event),
            stamp.thread == ThreadId::kUnknown ? "" : fmt::format(", on thread {}", index_of(stamp.thread)));
        for (const std::string& caller : describe_callers(trace, names.callers(stack, frames)))
            print("      {}\n", caller);
    };
    const Block& block = lifetime.block;
    const Site& site = trace.catalog()[block.site];
    print("{}{}\n",
          styled(Style::kBold,
                 fmt::format("{} at {} in {}", format_bytes(block.size), format_address(block.address),
                             printable(trace.catalog().name_of(site.heap)))),
          asked.begin > block.address
              ? fmt::format(" ({} is at offset {})", format_address(asked.begin), asked.begin - block.address)
              : "");
    print_event(Style::kGreen, "allocated", lifetime.allocated, site.stack);
    if (lifetime.placed != lifetime.allocated)
        print_event(Style::kYellow, "placed here", lifetime.placed, {});
    if (const auto& end = lifetime.end) {
        print_event(Style::kRed, end->cause == "free" ? "freed" : fmt::format("ended by {}", end->cause),
                    end->stamp, end->stack);
    } else {
        print("  still live at the end of the trace\n");
    }
    print("\n");
}

int run(const WhoArguments& options) {
    const Range addresses = parse_addresses(options.address, options.size);
    // Just after a crash under a debugger, the block in question is among the events that are still on their
    // way.
    if (options.last && options.trace.storage()->tail().has_writer)
        query::wait_until_current(options.trace.path);
    const OpenedTrace trace(options.trace);
    query::HistoryQuestion question{options.heap, addresses, options.since, options.until, options.last};
    query::SiteNames names(trace, options.wrappers);
    const uint64_t limit =
        options.limit.value_or(options.json || options.last ? UINT64_MAX : kDefaultTextLimit);

    JsonStream json(write_stdout);
    uint64_t shown = 0;
    bool more = false;
    bool any_freed = false;
    do {
        question.limit = std::min(limit - shown, kPageBlocks);
        const query::AddressHistory page = with_progress("Searching", [&](const query::Progress& progress) {
            return query::history_of(trace, question, progress);
        });
        if (options.json && json.depth() == 0) json.open(Json::object(), "blocks");
        for (const query::BlockLifetime& lifetime : page.lifetimes) {
            options.json ? json.add(as_json(trace, lifetime))
                         : print_lifetime(trace, names, lifetime, addresses, options.frames);
            any_freed = any_freed || lifetime.end;
        }
        shown += page.lifetimes.size();
        more = page.more_since.has_value();
        question.page = page.more_since;
    } while (more && shown < limit);

    if (options.json) {
        json.close(dated_if_live(trace, Json::object({{"more", more}})));
        return kExitSuccess;
    }
    const std::string where = addresses.size() <= 1
                                  ? format_address(addresses.begin)
                                  : fmt::format("{:#x} to {:#x}", addresses.begin, addresses.end);
    if (more) {
        print("These are the first {} at {}. For more use --limit N, --last N or --since T.\n",
              counted(shown, "block"), where);
    } else {
        print("{} at {}.\n", shown == 0 ? "No block" : counted(shown, "block"), where);
    }
    if (const std::string why = query::why_incomplete(trace); !why.empty())
        print("The trace may lack later ones: {}.\n", printable(why));
    if (any_freed && !trace.process().free_stacks && trace.process().start != StartKind::kImport) {
        warn("to see who freed a block, record with --free-stacks");
    }
    return kExitSuccess;
}

}  // namespace

Command who_command() {
    auto options = std::make_shared<WhoArguments>();
    return {
        .name = "who",
        .summary = "List every block that ever overlapped an address, oldest first",
        .examples = {"memreel who app.reel 0x5581c0de1230",
                     "memreel who app.reel 5581c0de1230 --size 64 --last 3"},
        .parameters =
            {
                options->trace.file(),
                positional("ADDRESS", "In hexadecimal", options->address),
                option("--size", "SIZE", "The length of the range", options->size),
                option("--limit", "N", "Only the first N blocks; text shows 100, JSON all", options->limit),
                option("--last", "N", "Only the last N blocks", options->last),
                option("--since", "T", fmt::format("Only blocks that came after this: {}", kTimeForms),
                       options->since),
                option("--until", "T", "Only blocks that came up to this", options->until),
                heap_option(options->heap),
                option("--frames", "N", "How much of each stack to show", options->frames),
                wrapper_option(options->wrappers),
                json_flag(options->json),
                options->trace.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
