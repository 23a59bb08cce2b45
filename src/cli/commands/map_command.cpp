#include "cli/args/quantities.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/format.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/wording.hpp"
#include "query/address/map_question.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kCellsPerRow = 64;
constexpr size_t kPictureCells = 4 * kCellsPerRow;
constexpr size_t kHeapsDrawn = 12;
constexpr uint64_t kDefaultRanges = 8;
constexpr uint64_t kDefaultMappingLimit = 40;
constexpr std::array<std::string_view, 5> kShades = {"·", "░", "▒", "▓", "█"};

struct MapArguments {
    TraceArgument trace;
    std::string at = "peak";
    std::string heap;
    std::optional<std::string> address, size;
    std::optional<uint64_t> limit;
    bool json = false;
};

bool is_address_space(const store::Trace& trace, const query::MapRange& range) {
    return !trace.catalog()[range.heap].counts_in_totals();
}

Json as_json(const store::Trace& trace, const query::MapRange& range) {
    Json json = Json::object({{"address", format_address(range.range.begin)},
                              {"size", range.range.size()},
                              {"name", range.name},
                              {"heap", trace.catalog().name_of(range.heap)},
                              {"inferred", range.inferred},
                              {"live_bytes", range.live_bytes},
                              {"blocks", range.blocks},
                              {"free_bytes", range.free_bytes},
                              {"gaps", range.gaps},
                              {"largest_gap", range.largest_gap},
                              {"fragmentation", range.fragmentation()}});
    if (is_address_space(trace, range)) json.add("committed_bytes", range.committed_bytes);
    return json;
}

std::string_view shade(uint64_t used, uint64_t room) {
    if (used == 0 || used == room) return used == 0 ? kShades.front() : kShades.back();
    const auto third = static_cast<size_t>(3 * static_cast<double>(used) / static_cast<double>(room));
    return kShades[1 + std::min<size_t>(third, 2)];
}

void print_picture(const query::MapRange& range) {
    for (size_t first = 0; first < range.cells.size(); first += kCellsPerRow) {
        std::string row;
        for (size_t cell = first; cell < std::min(first + kCellsPerRow, range.cells.size()); ++cell) {
            row += shade(range.cells[cell], range.size_of_cell(cell));
        }
        print(
            "  {} {}{}\n",
            styled(Style::kDim, fmt::format("{:#14x}", range.range.begin + first * range.cell_bytes)),
            styled(Style::kCyan, row),
            first == 0 ? styled(Style::kDim, fmt::format("  {} each", format_bytes(range.cell_bytes))) : "");
    }
}

void print_range(const query::MapRange& range) {
    print("{}: {} {} at {}\n", styled(Style::kBold, printable(range.name)), format_bytes(range.range.size()),
          range.inferred ? "spanned by blocks" : "of core", format_address(range.range.begin));
    print("  {} live ({}) in {}\n", format_bytes(range.live_bytes),
          format_percent(range.range.size() - range.free_bytes, range.range.size()),
          counted(range.blocks, "block"));
    if (range.gaps != 0) {
        print("  {} free in {}, the largest {}; fragmentation {}\n", format_bytes(range.free_bytes),
              counted(range.gaps, "gap"), format_bytes(range.largest_gap),
              format_percent(range.free_bytes - range.largest_gap, range.free_bytes));
    }
    print_picture(range);
    print("\n");
}

void print_mappings(const store::Trace& trace, std::span<const query::MapRange> ranges) {
    query::SiteNames names(trace, {});
    print("{}\n",
          styled(Style::kDim, fmt::format("{:>14} {:>10} {:>10}  Name", "Address", "Size", "Committed")));
    for (const query::MapRange& range : ranges) {
        print("{:#14x} {:>10} {:>10}  {}\n", range.range.begin, format_bytes(range.range.size()),
              format_bytes(range.committed_bytes),
              range.inferred
                  ? "mapped by " + describe_location(
                                       trace, names.allocation_site(trace.catalog()[range.first_site].stack))
                  : styled(Style::kBold, printable(range.name)));
    }
}

void print_as_text(const store::Trace& trace, const query::AddressMap& map, bool mappings) {
    const std::vector<query::MapRange>& ranges = map.ranges;
    if (ranges.empty() && map.solid.empty() && map.over_limit.empty())
        return print("No ranges: there is no core and no live block.\n");
    for (const auto& [heap, sum] : map.solid) {
        print("{}: {} live in {} without gaps\n\n",
              styled(Style::kBold, printable(trace.catalog().name_of(heap))), format_bytes(sum.live_bytes),
              counted(sum.ranges, "range"));
    }
    std::vector<std::string> remarks;
    for (const auto& [heap, sum] : map.over_limit) {
        remarks.push_back(fmt::format("{} has {} more, with {} live; raise --limit to see them.",
                                      printable(trace.catalog().name_of(heap)), counted(sum.ranges, "range"),
                                      format_bytes(sum.live_bytes)));
    }
    if (!map.other_heaps.empty()) {
        uint64_t live_bytes = 0;
        for (const auto& [heap, sum] : map.other_heaps) live_bytes += sum.live_bytes;
        remarks.push_back(fmt::format("Left out: {}, with {} live. --heap NAME shows one, and --json all.",
                                      counted(map.other_heaps.size(), "smaller heap"),
                                      format_bytes(live_bytes)));
    }
    if (mappings) {
        print_mappings(trace, ranges);
    } else if (!ranges.empty()) {
        std::ranges::for_each(ranges, print_range);
        remarks.emplace_back(
            "From empty to full: · ░ ▒ ▓ █. Fragmentation is the share of free bytes outside the largest "
            "gap.");
    }
    for (const std::string& remark : remarks) print("{}\n", styled(Style::kDim, remark));
}

int run(const MapArguments& options) {
    if (options.address.has_value() != options.size.has_value())
        throw Error("--address and --size go together");
    const bool mappings = options.heap == "mmap";
    query::MapQuestion question{.at = options.at, .heap = options.heap, .ranges_per_heap = options.limit};
    if (options.address) question.options.window = parse_addresses(*options.address, *options.size);
    if (!options.json) {
        question.options.most_cells = kPictureCells;
        question.sum_solid_ranges = true;
        question.max_heaps = kHeapsDrawn;
        question.ranges_per_heap = options.limit.value_or(mappings ? kDefaultMappingLimit : kDefaultRanges);
    }

    const OpenedTrace trace(options.trace);
    if (options.address) question.options.window = trace.process().untagged(question.options.window);
    const query::AddressMap map = with_progress("Reading blocks", [&](const query::Progress& progress) {
        return query::map_of(trace, question, progress);
    });
    if (options.json) {
        JsonStream json(write_stdout);
        json.open(Json::object(), "ranges");
        for (const query::MapRange& range : map.ranges) json.add(as_json(trace, range));
        json.close(dated_if_live(
            trace, Json::object({{"seconds", trace.seconds(map.at.time)}, {"event", map.at.events}})));
    } else {
        print("{}\n\n", styled(Style::kBold, "Addresses at " + describe_moment(trace, options.at, map.at)));
        print_as_text(trace, map, mappings);
    }
    return kExitSuccess;
}

}  // namespace

Command map_command() {
    auto options = std::make_shared<MapArguments>();
    return {
        .name = "map",
        .summary = "Show how full and how fragmented the address ranges of each heap are",
        .examples = {"memreel map app.reel --at end --heap malloc", "memreel map app.reel --heap mmap"},
        .parameters =
            {
                options->trace.file(),
                option("--at", "T", fmt::format("The instant: {}", kTimeForms), options->at),
                heap_option(options->heap),
                option("--address", "ADDRESS", "Zoom in on the addresses from here", options->address),
                option("--size", "SIZE", "And this many bytes on", options->size),
                option("--limit", "N", "Only the largest N ranges of each heap; JSON has all",
                       options->limit),
                json_flag(options->json),
                options->trace.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
