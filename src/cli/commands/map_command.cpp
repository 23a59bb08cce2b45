#include <map>

#include "cli/args/quantities.hpp"
#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_list.hpp"
#include "cli/text/format.hpp"
#include "cli/text/wording.hpp"
#include "query/address/address_map.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kCellsPerRow = 64;
constexpr size_t kPictureCells = 4 * kCellsPerRow;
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
    Json json{{"address", format_address(range.range.begin)},
              {"size", range.range.size()},
              {"name", range.name},
              {"heap", trace.catalog().name_of(range.heap)},
              {"inferred", range.inferred},
              {"live_bytes", range.live_bytes},
              {"blocks", range.blocks},
              {"free_bytes", range.free_bytes},
              {"gaps", range.gaps},
              {"largest_gap", range.largest_gap},
              {"fragmentation", range.fragmentation()}};
    if (is_address_space(trace, range)) json["committed_bytes"] = range.committed_bytes;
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
            row += shade(range.cells[cell],
                         std::min(range.cell_bytes, range.range.size() - cell * range.cell_bytes));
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

// Keeps the largest ranges of each heap, in their order, and says what was left out.
std::vector<std::string> keep_largest(const store::Trace& trace, std::vector<query::MapRange>& ranges,
                                      uint64_t most) {
    std::ranges::stable_sort(
        ranges, {}, [](const query::MapRange& range) { return std::pair(range.heap, ~range.range.size()); });
    std::vector<query::MapRange> kept;
    std::vector<std::string> remarks;
    for (auto first = ranges.begin(); first != ranges.end();) {
        const HeapId heap = first->heap;
        const auto end = std::ranges::upper_bound(ranges, heap, {}, &query::MapRange::heap);
        const auto rest = first + static_cast<ptrdiff_t>(std::min<uint64_t>(most, end - first));
        uint64_t live_bytes = 0;
        for (const query::MapRange& range : std::span(rest, end)) live_bytes += range.live_bytes;
        if (rest != end) {
            remarks.push_back(fmt::format("{} has {} more, with {} live; raise --limit to see them.",
                                          printable(trace.catalog().name_of(heap)),
                                          counted(end - rest, "range"), format_bytes(live_bytes)));
        }
        std::move(std::exchange(first, end), rest, std::back_inserter(kept));
    }
    std::ranges::stable_sort(
        kept, {}, [](const query::MapRange& range) { return std::pair(range.heap, range.range.begin); });
    ranges = std::move(kept);
    return remarks;
}

// Takes out the ranges of which there is nothing to draw, such as large blocks with their own mappings.
void print_solid_ranges(const store::Trace& trace, std::vector<query::MapRange>& ranges) {
    const auto is_solid = [](const query::MapRange& range) { return range.inferred && range.gaps == 0; };
    std::map<HeapId, std::pair<uint64_t, uint64_t>> sums;
    for (const query::MapRange& range : ranges) {
        if (!is_solid(range)) continue;
        ++sums[range.heap].first;
        sums[range.heap].second += range.live_bytes;
    }
    for (const auto& [heap, sum] : sums) {
        print("{}: {} live in {} without gaps\n\n",
              styled(Style::kBold, printable(trace.catalog().name_of(heap))), format_bytes(sum.second),
              counted(sum.first, "range"));
    }
    std::erase_if(ranges, is_solid);
}

void print_as_text(const store::Trace& trace, std::vector<query::MapRange> ranges,
                   std::optional<uint64_t> limit) {
    if (ranges.empty()) return print("No ranges: there is no core and no live block.\n");
    const bool mappings = is_address_space(trace, ranges.front());
    if (!mappings) print_solid_ranges(trace, ranges);
    std::vector<std::string> remarks =
        keep_largest(trace, ranges, limit.value_or(mappings ? kDefaultMappingLimit : kDefaultRanges));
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
    query::MapOptions wanted{.most_cells = options.json ? 0 : kPictureCells};
    if (options.address) wanted.window = parse_addresses(*options.address, *options.size);
    const OpenedTrace trace(options.trace);
    const query::HeapSelection heaps(trace, options.heap);
    const query::Moment at = query::resolve_time(trace, options.at, heaps);
    std::vector<query::MapRange> ranges = [&] {
        ProgressBar bar("Reading blocks");
        return query::address_map(trace, at.step, heaps, wanted, std::ref(bar));
    }();

    if (options.json) {
        if (options.limit) keep_largest(trace, ranges, *options.limit);
        JsonList json("ranges");
        for (const query::MapRange& range : ranges) json.add(as_json(trace, range));
        json.finish({{"seconds", trace.seconds(at.time)}, {"event", at.events}});
    } else {
        print("{}\n\n", styled(Style::kBold, "Addresses at " + describe_moment(trace, options.at, at)));
        print_as_text(trace, std::move(ranges), options.limit);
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
