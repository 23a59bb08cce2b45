#include "cli/args/block_arguments.hpp"
#include "cli/args/quantities.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/format.hpp"
#include "cli/text/holders_text.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/tree_text.hpp"
#include "cli/text/wording.hpp"
#include "model/sampling.hpp"
#include "query/tree/tree_question.hpp"

namespace memreel::cli {
namespace {

constexpr double kDefaultMinShare = 0.01;

struct TreeArguments {
    TraceArgument trace;
    std::optional<std::string> at, since, until, address, size, min_percent;
    std::string by = "heap,stack";
    std::string heap;
    std::string sort = "bytes";
    std::optional<uint64_t> depth, limit;
    query::FrameRules frames;
    query::BlockCriteria criteria;
    bool allocated = false;
    bool all_frames = false;
    bool json = false;
};

query::TreeShape shape_of(const TreeArguments& options) {
    query::TreeShape shape{.axes = query::parse_axes(options.by),
                           .frames = options.frames,
                           .by_count = options.sort == "count",
                           .most_children = options.limit.value_or(SIZE_MAX),
                           .depth = options.depth.value_or(SIZE_MAX),
                           .least_share = options.json ? 0 : kDefaultMinShare};
    if (options.min_percent) shape.least_share = parse_percent(*options.min_percent);
    shape.frames.hide_memtrace_frames = !options.all_frames;
    if (!options.json && !options.all_frames) {
        shape.frames.hide_wrappers = true;
        std::ranges::copy(startup_functions(), std::back_inserter(shape.frames.hide));
    }
    return shape;
}

query::TreeQuestion question_of(const TreeArguments& options) {
    query::TreeQuestion question{
        .heap = options.heap,
        .measure = options.allocated ? query::Measure::kAllocated : query::Measure::kLive,
        .at = options.at,
        .since = options.since,
        .until = options.until,
        .shape = shape_of(options),
        .criteria = options.criteria};
    if (options.size && !options.address) throw Error("--size is that of a range, so it needs --address");
    if (options.address) question.addresses = parse_addresses(*options.address, options.size.value_or("1"));
    return question;
}

// ` after T up to T`, as far as the question has either.
std::string describe_births(const store::Trace& trace, const query::TreeQuestion& question,
                            const query::Tree& tree) {
    std::string range;
    if (question.since && tree.since)
        range = " after " + describe_moment(trace, *question.since, *tree.since);
    if (question.until && tree.until)
        range += " up to " + describe_moment(trace, *question.until, *tree.until);
    return range;
}

// Explains times that can only give an empty tree.
void check_times(const store::Trace& trace, const query::TreeQuestion& question, const query::Tree& tree) {
    if (!tree.since) return;
    if (tree.until && tree.since->step > tree.until->step)
        throw Error("nothing can be{}: swap --since and --until", describe_births(trace, question, tree));
    if (tree.since->step >= tree.at.step)
        warn(fmt::format("--since is not before {}, so the tree is empty; try --at end",
                         describe_moment(trace, question.time(), tree.at)));
}

std::string heading_of(const store::Trace& trace, const query::TreeQuestion& question,
                       const query::Tree& tree) {
    const std::string range = describe_births(trace, question, tree);
    const std::string moment = tree.snapshot ? "the snapshot " + describe_snapshot_time(*tree.snapshot)
                                             : describe_moment(trace, question.time(), tree.at);
    std::string heading;
    if (question.measure == query::Measure::kAllocated) {
        heading =
            "Allocated" + range + (!tree.until || tree.until->step > tree.at.step ? " up to " + moment : "");
    } else {
        heading = range.empty() ? "Live at " + moment : "Allocated" + range + "\nand live at " + moment;
    }
    if (!question.heap.empty()) heading += ", in " + printable(question.heap);
    if (question.addresses != query::kAllAddresses)
        heading += fmt::format(", from {:#x} to {:#x}", question.addresses.begin, question.addresses.end);
    const std::string filters = describe_filters(question.criteria, question.shape.frames.focus);
    return filters.empty() ? heading : heading + "\n" + filters;
}

void print_as_json(const store::Trace& trace, const query::Tree& tree) {
    const uint64_t gap = trace.process().sample_gap;
    JsonStream json(write_stdout);
    query::walk_tree(trace, tree.groups, tree.shape, [&](const query::TreeNode& node) {
        while (json.depth() > node.depth) json.close();
        Json head = Json::object({{"name", node.name}, {"bytes", node.bytes}, {"count", node.count}});
        if (gap != 0) head.add("error_bytes", sampling_error(gap, node.bytes));
        if (!node.file.empty()) head.add({{"file", node.file}, {"line", node.line}});
        if (node.pruned.children != 0) head.add("pruned_children", node.pruned.children);
        json.open(node.depth == 0 ? dated_if_live(trace, std::move(head)) : std::move(head), "children");
    });
    while (json.depth() > 0) json.close();
}

void print_as_text(const store::Trace& trace, const query::Tree& tree, const TreeArguments& options,
                   const std::string& heading) {
    const query::TreeShape& shape = tree.shape;
    const std::vector<query::TreeNode> nodes = with_progress(
        "Building the tree",
        [&](const query::Progress& progress) { return query::nodes_of(trace, tree, progress); });
    print("{}\n\n", styled(Style::kBold, heading));
    if (nodes.front().count == 0) {
        return print("{}\n",
                     tree.groups.empty() ? "No blocks." : "No block has a frame that --focus matches.");
    }
    const double least_share = print_tree(
        nodes, {shape.by_count, shape.least_share, !options.min_percent, options.all_frames, shape.depth});

    std::string remarks;
    if (query::spans_heaps(trace, tree))
        remarks += "The total sums the heaps: one that is carved from another counts in both.\n";
    const auto has_pruned = [&](const query::TreeNode& node) {
        return node.pruned.children != 0 && node.depth != shape.depth;
    };
    if (!options.min_percent &&
        (least_share != shape.least_share || std::ranges::any_of(nodes, has_pruned))) {
        remarks += fmt::format("Branches below {:.0f}% are left out; --min-percent 0 shows all.\n",
                               least_share * 100);
    }
    if (!remarks.empty()) write_stdout("\n" + styled(Style::kDim, remarks));
}

int run(const TreeArguments& options) {
    query::TreeQuestion question = question_of(options);
    const OpenedTrace trace(options.trace);
    if (options.address) question.addresses = trace.process().untagged(question.addresses);
    const query::Tree tree = with_progress("Reading blocks", [&](const query::Progress& progress) {
        return query::tree_of(trace, question, progress);
    });
    check_times(trace, question, tree);
    if (tree.snapshot) warn_of_caveats(*tree.snapshot);
    options.json ? print_as_json(trace, tree)
                 : print_as_text(trace, tree, options, heading_of(trace, question, tree));
    return kExitSuccess;
}

}  // namespace

Command tree_command() {
    auto options = std::make_shared<TreeArguments>();
    std::string axes;
    for (const auto names : {query::axis_names(), query::snapshot_axis_names()}) {
        for (const std::string_view axis : names) axes += fmt::format("{}, ", axis);
    }
    return {
        .name = "tree",
        .summary = "Show the blocks that are live at an instant, by stack or any other axis",
        .examples = {"memreel tree app.reel --at 1.5s --by function",
                     "memreel tree app.reel --since mark:load --until mark:unload --at end",
                     "memreel tree app.reel --allocated --thread io --min-block-size 4k --min-lifetime 1s"},
        .parameters = with_block_filters(
            {
                options->trace.file(),
                option("--at", "T", fmt::format("The instant, by default the peak: {}", kTimeForms),
                       options->at),
                since_option(options->since),
                until_option(options->until),
                flag("--allocated", "Count freed blocks too; --at is then the end by default",
                     options->allocated),
                option("--by", "AXES", "Any of " + axes + "or a MemTrace perspective", options->by),
                heap_option(options->heap),
                option("--address", "ADDRESS", "Only blocks that overlap this address", options->address),
                option("--size", "SIZE", "Or any of this many bytes from it", options->size),
                focus_option(options->frames.focus),
                option("--hide", "PATTERN", "Leave such frames out of stacks", options->frames.hide),
                wrapper_option(options->frames.wrappers),
                flag("--all-frames", "Hide and shorten no frame unasked", options->all_frames),
                one_of({"bytes", "count"},
                       option("--sort", "KEY", "What to order and prune by", options->sort)),
                option("--depth", "N", "At most this many levels", options->depth),
                option("--limit", "N", "At most this many children of each node", options->limit),
                option("--min-percent", "PERCENT", "Leave out smaller branches; text starts at 1, JSON at 0",
                       options->min_percent),
                json_flag(options->json),
                options->trace.logread(),
            },
            options->criteria),
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
