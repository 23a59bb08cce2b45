#include "query/resident/resident.hpp"

#include <absl/container/flat_hash_map.h>

#include <map>

#include "query/resident/page_ledger.hpp"
#include "query/resident/resident_samples.hpp"
#include "query/seek/inherited.hpp"
#include "query/seek/live_blocks.hpp"
#include "query/seek/parameters.hpp"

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

Owner owner_of(const ResidentArea& area) {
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

class Explanation {
public:
    Explanation(const store::Trace& trace, const store::ResidencyRef& sample, const Progress& progress)
        : trace_(trace),
          progress_(progress),
          inherited_(inheritance_of(trace, sample.step, progress)),
          result_{sample} {
        if (!inherited_.problem.empty()) {
            result_.caveats.push_back("Inherited blocks count as free or unexplained: " + inherited_.problem);
        }
        for (size_t kind = 0; kind < kPartKinds; ++kind)
            result_.parts.push_back({static_cast<PartKind>(kind)});
        const std::vector<PageLedger::Run> runs = owned_runs(trace.areas(sample));
        PageLedger ledger(runs, owners_.size(), trace.catalog().sites.size() + 1);
        add_blocks(ledger);
        add_owners(ledger.left_to_owners());
    }

    ResidentMemory take() { return std::move(result_); }

private:
    ResidentMemory::Part& part(PartKind kind) { return result_.parts[index_of(kind)]; }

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
                const Owner owner = is_allocators(catalog, mapping)
                                        ? Owner{kKeptByAllocator}
                                        : Owner{kMappings, "", catalog[mapping.site].stack};
                // sbrk hands out parts of pages.
                const Range pages{mapping.address & -kPageSize, (mapping.end() + kPageSize - 1) & -kPageSize};
                owners.assign(pages, index_for(owner));
            }
        };
        for_each_live_block(trace_, result_.sample.step, {HeapSelection(trace_, "mmap")}, add, progress_);
        return owners;
    }

    std::vector<PageLedger::Run> owned_runs(const std::vector<ResidentArea>& areas) {
        const RangeMap<size_t> mapped = mapping_owners();
        std::vector<PageLedger::Run> runs;
        for (const ResidentArea& area : areas) {
            const size_t owner = index_for(owner_of(area));
            if (owners_[owner].first.part) part(*owners_[owner].first.part).count += area.count;
            uint64_t unlocated = area.bytes;
            for (Range run : area.runs) {
                unlocated -= std::min(unlocated, run.size());
                // A file is better known by its name than by who mapped it.
                for (const auto& mapping : mapped.overlapping(area.kind == AreaKind::kFile ? Range{} : run)) {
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
                uint32_t& holder = holder_of_site[index_of(block.site)];
                if (holder == kAncestors) {
                    const StackId stack = catalog[block.site].stack;
                    holder = holder_of_stack.try_emplace(stack, holders.size()).first->second;
                    if (holder == holders.size()) holders.push_back({stack});
                }
                holders[holder].live_bytes += block.size;
                ++holders[holder].live_blocks;
                ledger.add_block({block.address, block.end()}, holder);
            }
        };
        for_each_live_block_by_address(trace_, result_.sample.step, {HeapSelection(trace_, "")}, add,
                                       progress_);
        add_inherited_below(UINT64_MAX);
        ledger.finish();

        for (size_t holder = 0; holder < holders.size(); ++holder) {
            const PageLedger::Holding& holding = ledger.holdings()[holder];
            part(holder == kAncestors ? kInheritedBlocks : kLiveBlocks).bytes += holding.resident_bytes;
            part(kPinnedSpace).bytes += holding.pinned_bytes;
            if (holder == kAncestors) continue;
            ResidentMemory::Site& site = holders[holder];
            site.pinned_bytes = holding.pinned_bytes;
            site.untouched_bytes = holding.absent_bytes;
            result_.untouched_bytes += site.untouched_bytes;
            if (site.pinned_bytes != 0) result_.pinning.push_back(site);
            if (site.untouched_bytes != 0) result_.untouched.push_back(site);
        }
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
    const Progress& progress_;
    Inheritance inherited_;
    std::map<Owner, size_t> owner_indexes_;
    std::vector<std::pair<Owner, uint64_t>> owners_;  // with the bytes that are in no run
    ResidentMemory result_;
};

void add_remedies(ResidentMemory& memory) {
    const auto add_if_large = [&](PartKind kind, const char* remedy) {
        const uint64_t bytes = memory.bytes_of(kind);
        if (bytes >= (4 << 20) && bytes >= memory.sample.program_bytes() / 10)
            memory.remedies.emplace_back(remedy);
    };
    add_if_large(kKeptByThreadArenas,
                 "glibc gives threads arenas of their own, and each keeps what it once held. Run with "
                 "MALLOC_ARENA_MAX=2, or call malloc_trim(0) after a burst.");
    add_if_large(
        kKeptByMainArena,
        "glibc by itself gives back only the top of its main heap. Call malloc_trim(0) after freeing "
        "much; MALLOC_MMAP_THRESHOLD_=131072 keeps large blocks out of that heap.");
    add_if_large(kKeptByAllocator,
                 "The allocator holds on to free pages. Shorten its delay: MALLOC_CONF=dirty_decay_ms:0 for "
                 "jemalloc, TCMALLOC_RELEASE_RATE=10 for tcmalloc, MIMALLOC_PURGE_DELAY=0 for mimalloc.");
    if (memory.bytes_of(kPinnedSpace) > memory.bytes_of(kLiveBlocks)) {
        add_if_large(kPinnedSpace,
                     "No trimming frees a page that a block is on. Allocate the blocks of the pinning sites "
                     "together, from a pool or before the short-lived ones, or free them too.");
    }
}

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
    };
    return kNames[index_of(kind)];
}

uint64_t ResidentMemory::bytes_of(PartKind kind) const {
    const auto part = std::ranges::find(parts, kind, &Part::kind);
    return part != parts.end() ? part->bytes : 0;
}

ResidentMemory explain_resident(const store::Trace& trace, const store::ResidencyRef& sample,
                                const Progress& progress) {
    if (const std::string reason = why_no_residency(trace); !reason.empty()) {
        throw Error("the resident memory of {} cannot be explained: {}", trace.path(), reason);
    }
    ResidentMemory memory = Explanation(trace, sample, progress).take();
    std::erase_if(memory.parts, [](const ResidentMemory::Part& part) { return part.bytes == 0; });
    std::ranges::stable_sort(memory.parts, std::greater{}, &ResidentMemory::Part::bytes);
    for (ResidentMemory::Part& part : memory.parts) {
        std::ranges::stable_sort(part.details, std::greater{}, &ResidentMemory::Detail::bytes);
    }
    std::ranges::stable_sort(memory.pinning, std::greater{}, &ResidentMemory::Site::pinned_bytes);
    std::ranges::stable_sort(memory.untouched, std::greater{}, &ResidentMemory::Site::untouched_bytes);
    add_remedies(memory);
    return memory;
}

ResidentMemory resident_memory_of(const store::Trace& trace, const ResidentQuestion& question,
                                  const Progress& progress) {
    const HeapSelection heaps = heap_parameter(trace, question.heap);
    const ChosenSample chosen =
        resolve_parameter("at", [&] { return choose_sample(trace, question.at, heaps); });
    ResidentMemory memory = explain_resident(trace, chosen.sample, progress);
    memory.asked = chosen.asked;
    return memory;
}

}  // namespace memreel::query
