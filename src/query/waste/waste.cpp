#include "query/waste/waste.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "query/graph/leaks.hpp"
#include "query/seek/heap_selection.hpp"
#include "query/sites/runtime_blocks.hpp"
#include "query/sites/stacks.hpp"
#include "query/waste/allocator_classes.hpp"
#include "query/waste/wasted_work.hpp"

namespace memreel::query {
namespace {

// Less is not worth a change to the code.
constexpr uint64_t kMinWastedBytes = 16 << 10;
// Among many blocks of one site, a few are equal, or are freed at once, by chance. So each kind must make up
// a share of the site's own bytes or allocations.
constexpr uint64_t kDuplicateDivisor = 10;
constexpr uint64_t kUnusedDivisor = 10;
constexpr uint64_t kChainDivisor = 4;
constexpr uint64_t kTemporaryDivisor = 2;
constexpr uint64_t kMinTemporaries = 100;
// Sizes that are spread evenly over the classes lose a tenth. glibc's classes are so close that only tiny
// blocks lose more than their alignment needs.
constexpr uint64_t kRoundingDivisor = 8;
constexpr uint64_t kGlibcRoundingDivisor = 4;

// What is known of one site, or of all the sites of one line and caller.
struct Evidence : SiteContents, WastedWork {
    uint64_t live_bytes = 0;
    uint64_t live_blocks = 0;
    uint64_t rounding_bytes = 0;
    uint64_t rounded_blocks = 0;
    uint64_t most_rounding = 0;
    uint64_t most_rounded_size = 0;

    void add(const Evidence& other) {
        WastedWork::operator+=(other);
        for (const auto member : std::initializer_list<uint64_t Evidence::*>{
                 &Evidence::duplicate_bytes, &Evidence::duplicate_blocks, &Evidence::unused_bytes,
                 &Evidence::unused_blocks, &Evidence::untouched_bytes, &Evidence::live_bytes,
                 &Evidence::live_blocks, &Evidence::rounding_bytes, &Evidence::rounded_blocks}) {
            this->*member += other.*member;
        }
        note_rounding(other.most_rounding, other.most_rounded_size);
    }
    void note_rounding(uint64_t bytes, uint64_t size) {
        if (bytes > most_rounding) std::tie(most_rounding, most_rounded_size) = std::pair(bytes, size);
    }
    uint64_t bytes_of(WasteKind kind) const {
        return std::array{duplicate_bytes, unused_bytes, rounding_bytes, copied_bytes,
                          temporary_bytes}[index_of(kind)];
    }
};

constexpr std::array kWasteKinds = {WasteKind::kDuplicate, WasteKind::kUnused, WasteKind::kRounding,
                                    WasteKind::kGrowth, WasteKind::kTemporary};

void add_snapshot(const store::Trace& trace, const Snapshot& snapshot, const AllocatorClasses& classes,
                  std::vector<Evidence>& sites) {
    const Catalog& catalog = trace.catalog();
    std::vector<SiteTotal> live(sites.size());
    for (NodeId block = 0; block < snapshot.blocks(); ++block)
        live[index_of(snapshot.sites[block])] += {snapshot.sizes[block], 1};
    // Nobody can do anything about the C library's own buffers.
    remove_runtime_blocks(trace, live);
    for (const SiteContents& contents : snapshot.contents) {
        if (live[index_of(contents.site)].live_blocks != 0)
            static_cast<SiteContents&>(sites[index_of(contents.site)]) = contents;
    }
    for (NodeId block = 0; block < snapshot.blocks(); ++block) {
        const SiteId site = snapshot.sites[block];
        if (live[index_of(site)].live_blocks == 0) continue;
        Evidence& evidence = sites[index_of(site)];
        const uint64_t size = snapshot.sizes[block];
        evidence.live_bytes += size;
        ++evidence.live_blocks;
        const uint64_t slack =
            catalog[catalog[site].heap].kind == HeapKind::kMalloc ? classes.usable_size(size) - size : 0;
        evidence.rounding_bytes += slack;
        evidence.rounded_blocks += slack != 0 ? 1 : 0;
        evidence.note_rounding(slack, size);
    }
}

std::optional<WasteFinding> judge_rounding(const Evidence& site, const AllocatorClasses& classes) {
    const bool is_glibc = classes.allocator() == AllocatorClasses::Allocator::kGlibc;
    if (site.rounding_bytes * (is_glibc ? kGlibcRoundingDivisor : kRoundingDivisor) <
        site.live_bytes + site.rounding_bytes)
        return std::nullopt;
    const uint64_t below = classes.class_below(site.most_rounded_size);
    return WasteFinding{.count = site.rounded_blocks,
                        .evidence = fmt::format("{} rounds {} B up to {} B", classes.name(),
                                                format_count(site.most_rounded_size),
                                                format_count(site.most_rounded_size + site.most_rounding)),
                        .remedy = below == 0 ? "Keep them in one array, or in their owner."
                                             : fmt::format("Ask for {} B or less, or keep them in one array.",
                                                           format_count(below))};
}

std::optional<WasteFinding> judge(WasteKind kind, const Evidence& site, HeapKind heap,
                                  const AllocatorClasses& classes) {
    switch (kind) {
        case WasteKind::kDuplicate:
            if (site.duplicate_bytes * kDuplicateDivisor < site.live_bytes) break;
            return WasteFinding{
                .count = site.duplicate_blocks,
                .evidence = fmt::format("{} of {} equal another block", format_count(site.duplicate_blocks),
                                        counted(site.live_blocks, "block")),
                .remedy = "If they are only read, keep one of each and share it."};
        case WasteKind::kUnused:
            if (site.unused_bytes * kUnusedDivisor < site.live_bytes) break;
            return WasteFinding{
                .count = site.unused_blocks,
                .evidence = fmt::format(
                    "{} of {} is zeros at the end of a block{}",
                    format_percent(site.unused_bytes, site.live_bytes), format_bytes(site.live_bytes),
                    site.untouched_bytes == 0
                        ? ""
                        : fmt::format("; {} of that is not resident", format_bytes(site.untouched_bytes))),
                .remedy = "Reserve less, or shrink each block once it is filled."};
        case WasteKind::kRounding: return judge_rounding(site, classes);
        case WasteKind::kGrowth:
            if (site.chain_blocks * kChainDivisor < site.allocations) break;
            return WasteFinding{
                .count = site.copies,
                .evidence = fmt::format("copied {} while growing to {}", counted(site.copies, "time"),
                                        format_bytes(site.largest_grown)),
                .remedy = "Reserve the final size first, as with reserve() or with_capacity()."};
        case WasteKind::kTemporary:
            // A pool or an arena is the remedy already.
            if (heap != HeapKind::kMalloc || site.temporaries < kMinTemporaries ||
                site.temporaries * kTemporaryDivisor < site.allocations) {
                break;
            }
            return WasteFinding{
                .count = site.temporaries,
                .evidence = fmt::format("{} of {} were freed at once", format_count(site.temporaries),
                                        counted(site.allocations, "block")),
                .remedy = "Reuse one buffer, or put it on the stack."};
    }
    return std::nullopt;
}

// The sites of one line, as called from one function.
struct WastePlace {
    std::vector<SiteId> sites;
    Evidence evidence;
};

}  // namespace

std::string_view name_of(WasteKind kind) {
    return std::array{"duplicate", "unused", "rounding", "growth", "temporary"}[index_of(kind)];
}

Waste find_waste(const store::Trace& trace, const WasteQuestion& question, const Progress& progress) {
    Waste waste{choose_snapshot(trace, question.at, DefaultSnapshot::kLargest)};
    if (std::string caveat = small_snapshot_caveat(trace, waste.chosen.snapshot); !caveat.empty())
        waste.chosen.caveats.push_back(std::move(caveat));
    const Catalog& catalog = trace.catalog();
    const HeapSelection heaps(trace, question.heap);

    SiteNames names(trace, question.wrappers);
    std::map<std::tuple<HeapId, store::Location, store::NameId>, WastePlace> places;
    absl::flat_hash_map<std::pair<HeapId, store::NameId>, uint32_t> function_numbers;
    std::vector<uint32_t> functions(catalog.sites.size(), kNotCounted);
    for (size_t index = 0; index < catalog.sites.size(); ++index) {
        const Site& site = catalog.sites[index];
        if (!heaps.contains(site.heap)) continue;
        std::vector<store::Location> callers = names.callers(site.stack, 2);
        callers.resize(2);
        places[{site.heap, callers[0], callers[1].function}].sites.push_back(static_cast<SiteId>(index));
        functions[index] =
            function_numbers.try_emplace({site.heap, callers[0].function}, function_numbers.size())
                .first->second;
    }

    const AllocatorClasses classes = AllocatorClasses::of(trace);
    std::vector<Evidence> sites(catalog.sites.size());
    add_snapshot(trace, store::read_snapshot(trace, waste.chosen.snapshot), classes, sites);
    const std::vector<WastedWork> work = find_wasted_work(trace, functions, progress);
    for (size_t site = 0; site < sites.size(); ++site) sites[site] += work[site];

    for (auto& [key, place] : places) {
        for (const SiteId site : place.sites) place.evidence.add(sites[index_of(site)]);
        const HeapId heap = std::get<HeapId>(key);
        for (const WasteKind kind : kWasteKinds) {
            const uint64_t bytes = place.evidence.bytes_of(kind);
            if (bytes < kMinWastedBytes) continue;
            std::optional<WasteFinding> finding = judge(kind, place.evidence, catalog[heap].kind, classes);
            if (!finding) continue;
            const SiteId most = std::ranges::max(
                place.sites, {}, [&](SiteId site) { return sites[index_of(site)].bytes_of(kind); });
            std::tie(finding->kind, finding->heap, finding->stack, finding->bytes) =
                std::tuple(kind, heap, catalog[most].stack, bytes);
            waste.findings.push_back(std::move(*finding));
        }
    }
    std::ranges::stable_sort(waste.findings, std::greater(), &WasteFinding::bytes);
    return waste;
}

Json to_json(const store::Trace& trace, const WasteQuestion& question, const Waste& waste) {
    SiteNames names(trace, question.wrappers);
    const auto finding_json = [&](const WasteFinding& finding) {
        const store::Location site = names.allocation_site(finding.stack);
        return Json::object({{"kind", name_of(finding.kind)},
                             {"bytes", finding.bytes},
                             {"count", finding.count},
                             {"heap", trace.catalog().name_of(finding.heap)},
                             {"function", trace.frames()[site.function]},
                             {"file", trace.frames()[site.file]},
                             {"line", site.line},
                             {"evidence", finding.evidence},
                             {"remedy", finding.remedy},
                             {"stack", functions_of(trace, finding.stack)}});
    };
    return snapshot_json(waste.chosen).add("findings", Json::array(waste.findings, finding_json));
}

}  // namespace memreel::query
