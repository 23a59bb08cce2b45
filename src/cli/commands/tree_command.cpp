#include "cli/args/quantities.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json.hpp"
#include "cli/text/format.hpp"
#include "cli/text/tree_text.hpp"
#include "cli/text/wording.hpp"
#include "model/sampling.hpp"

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
    bool allocated = false;
    bool all_frames = false;
    bool json = false;
};

// The blocks that the options ask for, and a heading that says which they are.
struct Selection {
    query::Moment at;
    query::BlockFilter filter;
    std::string heading;
};

Selection select(const store::Trace& trace, const TreeArguments& options) {
    const query::HeapSelection heaps(trace, options.heap);
    const std::string at = options.at.value_or(options.allocated ? "end" : "peak");
    Selection selection{query::resolve_time(trace, at, heaps), {heaps}};
    query::BlockFilter& filter = selection.filter;

    std::string range;
    if (options.since) {
        const query::Moment since = query::resolve_time(trace, *options.since, heaps);
        filter.since = since.step;
        range = " after " + describe_moment(trace, *options.since, since);
    }
    if (options.until) {
        const query::Moment until = query::resolve_time(trace, *options.until, heaps);
        filter.until = until.step;
        range += " up to " + describe_moment(trace, *options.until, until);
    }
    if (filter.since > filter.until) throw Error("nothing can be{}: swap --since and --until", range);
    if (options.since && filter.since >= selection.at.step) {
        warn(fmt::format("--since is not before {}, so the tree is empty; try --at end",
                         describe_moment(trace, at, selection.at)));
    }

    const std::string moment = describe_moment(trace, at, selection.at);
    if (options.allocated) {
        selection.heading =
            "Allocated" + range + (filter.until > selection.at.step ? " up to " + moment : "");
    } else {
        selection.heading =
            range.empty() ? "Live at " + moment : "Allocated" + range + "\nand live at " + moment;
    }
    if (!heaps.is_total()) selection.heading += ", in " + printable(heaps.name());
    if (options.size && !options.address) throw Error("--size is that of a range, so it needs --address");
    if (options.address) {
        filter.addresses = parse_addresses(*options.address, options.size.value_or("1"));
        selection.heading +=
            fmt::format(", from {:#x} to {:#x}", filter.addresses.begin, filter.addresses.end);
    }
    return selection;
}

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

// Written as it is walked: a JSON library would hold the whole tree, and recurse on its depth.
void print_as_json(const store::Trace& trace, std::span<const query::BlockGroup> groups,
                   const query::TreeShape& shape) {
    const uint64_t gap = trace.process().sample_gap;
    size_t open = 0;
    const auto close_down_to = [&](size_t depth) {
        for (; open > depth; --open) write_stdout("]}");
    };
    query::walk_tree(trace, groups, shape, [&](const query::TreeNode& node) {
        const bool follows_sibling = open > node.depth;
        close_down_to(node.depth);
        print(R"({}{{"name":{},"bytes":{},"count":{},)", follows_sibling ? ",\n" : "", json_text(node.name),
              node.bytes, node.count);
        if (gap != 0) print(R"("error_bytes":{},)", sampling_error(gap, node.bytes));
        if (!node.file.empty()) print(R"("file":{},"line":{},)", json_text(node.file), node.line);
        if (node.pruned.children != 0) print(R"("pruned_children":{},)", node.pruned.children);
        write_stdout(R"("children":[)");
        ++open;
    });
    close_down_to(0);
    write_stdout("\n");
}

bool spans_heaps(const store::Trace& trace, std::span<const query::BlockGroup> groups) {
    const auto heap_of = [&](const query::BlockGroup& group) { return trace.catalog()[group.site].heap; };
    return std::ranges::adjacent_find(groups, std::not_equal_to(), heap_of) != groups.end();
}

void print_as_text(const store::Trace& trace, std::span<const query::BlockGroup> groups,
                   const query::TreeShape& shape, const TreeArguments& options, const std::string& heading) {
    std::vector<query::TreeNode> nodes;
    {
        ProgressBar bar("Building the tree");
        query::walk_tree(
            trace, groups, shape, [&](const query::TreeNode& node) { nodes.push_back(node); }, std::ref(bar));
    }
    print("{}\n\n", styled(Style::kBold, heading));
    if (nodes.front().count == 0) {
        return print("{}\n", groups.empty() ? "No blocks." : "No block has a frame that --focus matches.");
    }
    const double least_share = print_tree(
        nodes, {shape.by_count, shape.least_share, !options.min_percent, options.all_frames, shape.depth});

    std::string remarks;
    if (spans_heaps(trace, groups))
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
    const query::TreeShape shape = shape_of(options);
    const OpenedTrace trace(options.trace);
    const Selection selection = select(trace, options);
    const std::vector<query::BlockGroup> groups = [&] {
        ProgressBar bar("Reading blocks");
        return query::group_blocks(trace, selection.at.step,
                                   options.allocated ? query::Measure::kAllocated : query::Measure::kLive,
                                   selection.filter, query::size_detail_for(shape.axes), std::ref(bar));
    }();
    options.json ? print_as_json(trace, groups, shape)
                 : print_as_text(trace, groups, shape, options, selection.heading);
    return kExitSuccess;
}

}  // namespace

Command tree_command() {
    auto options = std::make_shared<TreeArguments>();
    std::string axes;
    for (const std::string_view axis : query::axis_names()) axes += fmt::format("{}, ", axis);
    return {
        .name = "tree",
        .summary = "Show the blocks that are live at an instant, by stack or any other axis",
        .examples = {"memreel tree app.reel --at 1.5s --by function",
                     "memreel tree app.reel --since mark:load --until mark:unload --at end"},
        .parameters =
            {
                options->trace.file(),
                option("--at", "T", fmt::format("The instant, by default the peak: {}", kTimeForms),
                       options->at),
                option("--since", "T", "Only blocks allocated after this", options->since),
                option("--until", "T", "Only blocks allocated up to this", options->until),
                flag("--allocated", "Count freed blocks too; --at is then the end by default",
                     options->allocated),
                option("--by", "AXES", "Any of " + axes + "or a MemTrace perspective", options->by),
                heap_option(options->heap),
                option("--address", "ADDRESS", "Only blocks that overlap this address", options->address),
                option("--size", "SIZE", "Or any of this many bytes from it", options->size),
                option("--focus", "PATTERN", "Only stacks with such a function, file:FILE or module:MODULE",
                       options->frames.focus),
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
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
