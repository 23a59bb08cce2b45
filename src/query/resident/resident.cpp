#include "query/resident/resident.hpp"

#include <absl/container/flat_hash_map.h>

#include <map>

#include "query/resident/page_ledger.hpp"
#include "query/resident/remedies.hpp"
#include "query/resident/resident_samples.hpp"
#include "query/seek/inherited.hpp"
#include "query/seek/live_blocks.hpp"
#include "query/seek/parameters.hpp"
#include "query/summary/attached.hpp"
#include "query/summary/coverage.hpp"

namespace memreel::query {
namespace {

using enum PartKind;

// What pages without blocks are put down to: a part of the result, and the file or stack within it. Without a
// part, they are unexplained.
struct Owner {
    std::optional<PartKind> part;
    std::string name;
    std::optional<StackId> stack;

    auto operator<=>(const Owner&) const = default;
};

Owner owner_of(const ResidentArea& area, const AllocatorClasses& classes) {
    // musl's malloc maps its memory past the hooks, and in no way that would tell it apart.
    if (classes.allocator() == AllocatorClasses::Allocator::kMusl &&
        (area.kind == AreaKind::kBreak || area.kind == AreaKind::kAnonymous))
        return {kKeptByAllocator};
    switch (area.kind) {
        case AreaKind::kFile: return {kFiles, area.name};
        case AreaKind::kStaticData: return {kStaticData, area.name};
        case AreaKind::kBreak: return {kKeptByMainArena};
        case AreaKind::kArena: return {kKeptByThreadArenas};
        case AreaKind::kStack: return {kStacks};
        case AreaKind::kRecorder: return {kRecorder};
        default: return {};
    }
}

Owner owner_of(const Catalog& catalog, const Block& mapping) {
    if (is_allocators(catalog, mapping)) return {kKeptByAllocator};
    return {is_thread_stack(catalog, mapping) ? kStacks : kMappings, "", catalog[mapping.site].stack};
}

// A file is better known by its name than by who mapped it. The names of System V segments say nothing.
bool is_named_file(const ResidentArea& area) {
    return area.kind == AreaKind::kFile && !area.name.starts_with("/SYSV");
}

// Whether the part can be told from its like only if every block is known.
bool is_of_heap(PartKind kind) { return kind <= kKeptByAllocator || kind == kRounding; }

class Explanation {
public:
    Explanation(const store::Trace& trace, const store::ResidencyRef& sample, const AllocatorClasses& classes,
                const Progress& progress)
        : trace_(trace),
          classes_(classes),
          progress_(progress),
          is_sampled_(trace.process().sample_gap != 0),
          divides_heap_(can_divide_heap(trace)),
          inherited_(inheritance_of(trace, sample.step, progress)),
          result_{sample} {
        if (!inherited_.problem.empty()) {
            result_.caveats.push_back("Inherited blocks count as free or unexplained: " + inherited_.problem);
        }
        if (is_sampled_) {
            result_.caveats.emplace_back(
                "The trace was recorded with --sample and lacks most blocks. So the heap's sites are "
                "estimates, "
                "its live pages cannot be told from free ones, and a large block that was left out is "
                "unexplained.");
        }
        if (lacks_old_blocks(trace)) {
            result_.caveats.push_back(
                fmt::format("{}. So the heap's live pages cannot be told from free ones, and what was mapped "
                            "before is unexplained.",
                            kOldBlocksUnknown));
        } else if (const std::string heaps = describe_unlisted_heaps(trace); !heaps.empty()) {
            result_.caveats.push_back(fmt::format("Some of the free space may be in use, as {}.", heaps));
        }
        result_.states = trace.page_states(sample);
        for (size_t kind = 0; kind < kPartKinds; ++kind)
            result_.parts.push_back({static_cast<PartKind>(kind)});
        const std::vector<PageLedger::Run> runs = owned_runs(trace.areas(sample));
        PageLedger ledger(runs, owners_.size(), trace.catalog().sites.size() + 1, trace.process().page_size);
        add_blocks(ledger);
        add_owners(ledger.left_to_owners());
    }

    ResidentMemory take() { return std::move(result_); }

private:
    ResidentMemory::Part& part(PartKind kind) {
        return result_.parts[index_of(!divides_heap_ && is_of_heap(kind) ? kSampledHeap : kind)];
    }

    size_t index_for(const Owner& owner) {
        const auto [found, is_new] = owner_indexes_.try_emplace(owner, owners_.size());
        if (is_new) owners_.emplace_back(owner, 0);
        return found->second;
    }

    RangeMap<size_t> mapping_owners() {
        RangeMap<size_t> owners;
        for (const auto& [range, by_allocator] : inherited_.mappings) {
            owners.assign(range, index_for(by_allocator ? Owner{kKeptByAllocator}
                                                        : Owner{kMappings, "inherited by fork"}));
        }
        const Catalog& catalog = trace_.catalog();
        const auto add = [&](std::span<const Block> mappings) {
            for (const Block& mapping : mappings) {
                // sbrk hands out parts of pages.
                const Range pages =
                    pages_around({mapping.address, mapping.end()}, trace_.process().page_size);
                owners.assign(pages, index_for(owner_of(catalog, mapping)));
            }
        };
        for_each_live_block(trace_, result_.sample.step, {HeapSelection(trace_, "mmap")}, add, progress_);
        return owners;
    }

    std::vector<PageLedger::Run> owned_runs(const std::vector<ResidentArea>& areas) {
        const RangeMap<size_t> mapped = mapping_owners();
        std::vector<PageLedger::Run> runs;
        for (const ResidentArea& area : areas) {
            const size_t owner = index_for(owner_of(area, classes_));
            if (area.kind == AreaKind::kStack) part(kStacks).count += area.count;
            if (area.kind == AreaKind::kArena && divides_heap_) part(kKeptByThreadArenas).count += area.count;
            uint64_t unlocated = area.bytes;
            for (Range run : area.runs) {
                unlocated -= std::min(unlocated, run.size());
                for (const auto& mapping : mapped.overlapping(is_named_file(area) ? Range{} : run)) {
                    if (run.begin < mapping.range.begin)
                        runs.push_back({{run.begin, mapping.range.begin}, owner});
                    runs.push_back({mapping.range.clipped_to(run), mapping.value});
                    run.begin = mapping.range.end;
                }
                if (!run.empty()) runs.push_back({run, owner});
            }
            owners_[owner].second += unlocated;
        }
        std::ranges::sort(runs, {}, [](const PageLedger::Run& run) { return run.pages.begin; });
        return runs;
    }

    void add_blocks(PageLedger& ledger) {
        const Catalog& catalog = trace_.catalog();
        // Holder 0 stands for all blocks that were inherited by fork. Each stack with live blocks gets a
        // holder after it.
        constexpr uint32_t kAncestors = 0;
        std::vector<ResidentMemory::Site> holders(1);
        std::vector<uint32_t> holder_of_site(catalog.sites.size(), kAncestors);
        absl::flat_hash_map<StackId, uint32_t> holder_of_stack;
        auto inherited = inherited_.blocks.begin();
        const auto add_inherited_below = [&](uint64_t address) {
            for (; inherited != inherited_.blocks.end() && inherited->begin < address; ++inherited) {
                ledger.add_block(*inherited, kAncestors);
            }
        };
        const auto add = [&](std::span<const Block> blocks) {
            for (const Block& block : blocks) {
                add_inherited_below(block.address);
                const Site& site = catalog[block.site];
                uint32_t& holder = holder_of_site[index_of(block.site)];
                if (holder == kAncestors) {
                    holder = holder_of_stack.try_emplace(site.stack, holders.size()).first->second;
                    if (holder == holders.size()) holders.push_back({site.stack});
                }
                holders[holder].live_bytes += block.bytes();
                holders[holder].live_blocks += block.count();
                const bool is_malloc = catalog[site.heap].kind == HeapKind::kMalloc;
                const Range bytes{block.address, block.end()};
                ledger.add_block(bytes, holder, is_malloc ? classes_.slot_of(bytes) : bytes);
            }
        };
        for_each_live_block_by_address(trace_, result_.sample.step, {HeapSelection(trace_, "")}, add,
                                       progress_);
        add_inherited_below(UINT64_MAX);
        ledger.finish();

        const PageLedger::Holding& ancestors = ledger.holdings()[kAncestors];
        part(kInheritedBlocks).bytes += ancestors.resident_bytes;
        part(kPinnedSpace).bytes += ancestors.pinned_bytes;
        for (size_t holder = 1; holder < holders.size(); ++holder)
            add_site(holders[holder], ledger.holdings()[holder]);
    }

    void add_site(ResidentMemory::Site site, const PageLedger::Holding& holding) {
        part(kLiveBlocks).bytes += holding.resident_bytes;
        part(kRounding).bytes += holding.rounding_bytes;
        part(kPinnedSpace).bytes += holding.pinned_bytes;
        const auto add_detail = [&](PartKind kind, uint64_t bytes) {
            if (bytes != 0) part(kind).details.push_back({"", site.stack, bytes});
        };
        if (is_sampled_) {
            // The blocks that were left out are taken to be as resident as those that were kept.
            const uint64_t kept = std::max<uint64_t>(holding.resident_bytes + holding.absent_bytes, 1);
            site.untouched_bytes = static_cast<uint64_t>(static_cast<__uint128_t>(site.live_bytes) *
                                                         holding.absent_bytes / kept);
            if (holding.resident_bytes != 0) add_detail(kLiveBlocks, site.live_bytes - site.untouched_bytes);
        } else {
            site.untouched_bytes = holding.absent_bytes;
            add_detail(kLiveBlocks, holding.resident_bytes);
        }
        if (divides_heap_) {
            site.pinned_bytes = holding.pinned_bytes;
            add_detail(kRounding, holding.rounding_bytes);
        }
        result_.untouched_bytes += site.untouched_bytes;
        if (site.pinned_bytes != 0) result_.pinning.push_back(site);
        if (site.untouched_bytes != 0) result_.untouched.push_back(site);
    }

    void add_owners(const std::vector<uint64_t>& located) {
        for (size_t index = 0; index < owners_.size(); ++index) {
            const auto& [owner, unlocated] = owners_[index];
            const uint64_t bytes = located[index] + unlocated;
            (owner.part ? part(*owner.part).bytes : result_.unexplained_bytes) += bytes;
            if (owner.part && bytes != 0 && (owner.stack || !owner.name.empty())) {
                part(*owner.part).details.push_back({owner.name, owner.stack, bytes});
            }
        }
    }

    const store::Trace& trace_;
    const AllocatorClasses& classes_;
    const Progress& progress_;
    bool is_sampled_;
    bool divides_heap_;
    Inheritance inherited_;
    std::map<Owner, size_t> owner_indexes_;
    std::vector<std::pair<Owner, uint64_t>> owners_;  // with the bytes that are in no run
    ResidentMemory result_;
};

}  // namespace

std::string_view name_of(PartKind kind) {
    static constexpr std::array<std::string_view, kPartKinds> kNames = {
        "live heap blocks",
        "blocks inherited by fork",
        "free space on pinned pages",
        "free pages kept by malloc's main heap",
        "free pages kept by per-thread arenas",
        "free pages kept by the allocator",
        "the program's own mappings",
        "code and mapped files",
        "static data",
        "thread stacks",
        "memreel's recorder",
        "rounding up to size classes",
        "the heap, live and free",
    };
    return kNames[index_of(kind)];
}

bool can_divide_heap(const store::Trace& trace) {
    return trace.process().sample_gap == 0 && !lacks_old_blocks(trace);
}

uint64_t ResidentMemory::bytes_of(PartKind kind) const {
    const auto part = std::ranges::find(parts, kind, &Part::kind);
    return part != parts.end() ? part->bytes : 0;
}

std::optional<uint64_t> ResidentMemory::private_bytes() const {
    return states ? std::optional(sample.program_bytes() - states->shared_bytes) : std::nullopt;
}

ResidentMemory explain_resident(const store::Trace& trace, const store::ResidencyRef& sample,
                                const Progress& progress) {
    if (const std::string reason = why_no_residency(trace); !reason.empty()) {
        throw Error("the resident memory of {} cannot be explained: {}", trace.path(), reason);
    }
    const AllocatorClasses classes = AllocatorClasses::of(trace);
    ResidentMemory memory = Explanation(trace, sample, classes, progress).take();
    std::erase_if(memory.parts, [](const ResidentMemory::Part& part) { return part.bytes == 0; });
    std::ranges::stable_sort(memory.parts, std::greater{}, &ResidentMemory::Part::bytes);
    for (ResidentMemory::Part& part : memory.parts) {
        std::ranges::stable_sort(part.details, std::greater{}, &ResidentMemory::Detail::bytes);
    }
    std::ranges::stable_sort(memory.pinning, std::greater{}, &ResidentMemory::Site::pinned_bytes);
    std::ranges::stable_sort(memory.untouched, std::greater{}, &ResidentMemory::Site::untouched_bytes);
    memory.remedies = remedies_for(memory, classes.allocator(), trace.process().page_size);
    return memory;
}

ResidentMemory resident_memory_of(const store::Trace& trace, const ResidentQuestion& question,
                                  const Progress& progress) {
    const HeapSelection heaps = heap_parameter(trace, question.heap);
    const ChosenSample chosen =
        resolve_parameter("at", [&] { return choose_sample(trace, question.at, heaps); });
    ResidentMemory memory = explain_resident(trace, chosen.sample, progress);
    memory.asked = chosen.asked;
    if (has_children(trace)) {
        memory.caveats.emplace_back(
            "The processes or programs that this one started have traces of their own. `memreel processes` "
            "lists them, with their resident sizes.");
    }
    return memory;
}

}  // namespace memreel::query
