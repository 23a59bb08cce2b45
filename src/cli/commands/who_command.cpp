#include <algorithm>

#include "cli/args/quantities.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/block_json.hpp"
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
// --last is the quick way to ask, so it counts only where that takes no time.
constexpr size_t kChunksCountedForLast = 128;

struct WhoArguments {
    TraceArgument trace;
    std::string address;
    std::string size = "1";
    std::optional<uint64_t> limit, last;
    std::optional<std::string> since, until;
    std::string heap;
    uint64_t frames = 4;
    std::vector<std::string> wrappers;
    bool oldest_first = false;
    bool json = false;
};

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

query::AddressHistory search_page(const store::Trace& trace, const query::HistoryQuestion& question) {
    return with_progress("Searching", [&](const query::Progress& progress) {
        return query::history_of(trace, question, progress);
    });
}

// Returns whether there are more than `limit` blocks.
bool visit_oldest_first(const store::Trace& trace, query::HistoryQuestion question, uint64_t limit,
                        auto visit) {
    do {
        question.limit = std::min(limit, kPageBlocks);
        const query::AddressHistory page = search_page(trace, question);
        std::ranges::for_each(page.lifetimes, visit);
        limit -= page.lifetimes.size();
        question.page = page.more_since;
    } while (question.page && limit > 0);
    return question.page.has_value();
}

void visit_newest_first(const store::Trace& trace, query::HistoryQuestion question, uint64_t limit,
                        auto visit) {
    while (limit > 0) {
        question.last = std::min(limit, kPageBlocks);
        const query::AddressHistory page = search_page(trace, question);
        std::for_each(page.lifetimes.rbegin(), page.lifetimes.rend(), visit);
        if (page.lifetimes.size() < question.last) return;
        limit -= page.lifetimes.size();
        question.before = page.lifetimes.front().block.placed;
    }
}

// `count` is missing if it is known only that there may be more.
void print_count(Range addresses, uint64_t shown, std::optional<uint64_t> count, bool oldest_first) {
    const std::string where = addresses.size() <= 1
                                  ? format_address(addresses.begin)
                                  : fmt::format("{:#x} to {:#x}", addresses.begin, addresses.end);
    const char* const order = oldest_first ? "oldest" : "newest";
    if (!count)
        return print("The last {} at {}. Without --last, all are counted.\n", counted(shown, "block"), where);
    if (*count == shown) {
        return print("{} at {}{}.\n", shown == 0 ? "No block" : counted(shown, "block"), where,
                     shown > 1 ? fmt::format(", the {} first", order) : "");
    }
    print("{} at {}; {} shown, the {} first. For others use --limit N or --until T.\n",
          counted(*count, "block"), where, format_count(shown), order);
}

int run(const WhoArguments& options) {
    const Range pointers = parse_addresses(options.address, options.size);
    // Just after a crash under a debugger, the block in question is among the events that are still on their
    // way.
    if ((options.last || !options.json) && options.trace.storage()->tail().has_writer)
        query::wait_until_current(options.trace.file_path());
    const OpenedTrace trace(options.trace);
    const Range addresses = trace.process().untagged(pointers);
    const query::HistoryQuestion question{options.heap, addresses, options.since, options.until,
                                          options.last};
    const uint64_t limit =
        options.limit.value_or(options.json || options.last ? UINT64_MAX : kDefaultTextLimit);
    if (options.json) {
        JsonStream json(write_stdout);
        // Nothing is printed before the question has proved to be valid.
        const auto open = [&] {
            if (json.depth() == 0) json.open(Json::object(), "blocks");
        };
        const bool more =
            visit_oldest_first(trace, question, limit, [&](const query::BlockLifetime& lifetime) {
                open();
                json.add(block_json(trace, lifetime));
            });
        open();
        json.close(dated_if_live(trace, Json::object({{"more", more}})));
        return kExitSuccess;
    }

    query::SiteNames names(trace, options.wrappers);
    uint64_t shown = 0;
    bool any_freed = false;
    const auto show = [&](const query::BlockLifetime& lifetime) {
        print_lifetime(trace, names, lifetime, addresses, options.frames);
        any_freed = any_freed || lifetime.end;
        ++shown;
    };
    const uint64_t most = std::min(limit, options.last.value_or(UINT64_MAX));
    if (options.oldest_first) {
        visit_oldest_first(trace, question, limit, show);
    } else {
        visit_newest_first(trace, question, most, show);
    }
    // Counting may take a pass over the whole trace, so the blocks come first.
    flush_stdout();
    const std::optional<uint64_t> count =
        shown < most ? shown : with_progress("Counting", [&](const query::Progress& progress) {
            return query::count_history(trace, question, options.last ? kChunksCountedForLast : SIZE_MAX,
                                        progress);
        });
    print_count(addresses, shown, count, options.oldest_first);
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
        .summary = "List every block that ever overlapped an address, newest first",
        .examples = {"memreel who app.reel 0x5581c0de1230",
                     "memreel who app.reel 5581c0de1230 --size 64 --last 3"},
        .parameters =
            {
                options->trace.file(),
                positional("ADDRESS", "In hexadecimal", options->address),
                option("--size", "SIZE", "The length of the range", options->size),
                option("--limit", "N", "List at most N blocks; text shows 100, JSON all", options->limit),
                option("--last", "N", "Only the newest N blocks", options->last),
                flag("--oldest-first", "List them in order of time, as JSON always does",
                     options->oldest_first),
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
