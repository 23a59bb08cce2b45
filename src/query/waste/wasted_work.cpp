#include "query/waste/wasted_work.hpp"

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cmath>

#include "query/seek/moment.hpp"
#include "query/seek/rows.hpp"

// A trace does not show copies, but growth leaves a pattern. A vector that is full allocates a larger block,
// and then frees its old one:
//
//   allocate 8 ... allocate 16, free 8 ... allocate 32, free 16 ... allocate 64, free 32
//
// So a free is a link if the same code has since allocated a larger block on this thread. A realloc that
// grows is a link too. One link may be chance, so only links that repeat the factor or the step of their
// predecessor count, together with that predecessor.

namespace memreel::query {
namespace {

// A block is temporary if it is freed within this time, and before its thread has made this many more.
constexpr double kMaxTemporarySeconds = 0.001;
constexpr size_t kRecentBlocks = 4;
constexpr double kMinGrowthFactor = 1.1;
constexpr double kMaxGrowthFactor = 4.5;
constexpr double kFactorTolerance = 0.2;
// glibc moves a block that has its own mapping by remapping it, which copies nothing.
constexpr uint64_t kMinRemappedBytes = 128 << 10;

class WorkReplay {
public:
    WorkReplay(const store::Trace& trace, std::span<const uint32_t> functions)
        : functions_(functions),
          max_temporary_ticks_(static_cast<Ticks>(kMaxTemporarySeconds *
                                                  static_cast<double>(trace.process().ticks_per_second))),
          work_(functions.size()),
          chains_by_site_(functions.size()),
          latest_by_site_(functions.size()),
          latest_by_function_(functions.size()) {}

    void read(const Row& row) {
        if (row.kind == RowKind::kNote || functions_[index_of(row.block.site)] == kNotCounted) return;
        if (row.kind == RowKind::kAllocate) return allocate(row);
        if (row.kind == RowKind::kFree) return free(row);
        if (row.kind == RowKind::kRelease) released_ = {row.block, take_chain(row.block)};
        if (row.kind == RowKind::kReallocate) reallocate(row);
    }

    std::vector<WastedWork> finish() { return std::move(work_); }

private:
    // The link that led to a live block.
    struct Chain {
        uint64_t previous_size = 0;  // 0 if there is none
        uint64_t copied_bytes = 0;   // by that link
        bool is_counted = false;
    };
    struct Latest {
        Block block;
        ThreadId thread{};
    };
    // Threads that run the same code must not hide each other's blocks.
    using LatestByThread = std::array<Latest, 4>;
    struct RecentBlock {
        Step placed = UINT64_MAX;
        Ticks time = 0;
    };
    struct Thread {
        std::array<RecentBlock, kRecentBlocks> recent;
        size_t allocations = 0;
    };

    static Latest& slot_of(std::unique_ptr<LatestByThread>& latest, ThreadId thread) {
        if (!latest) latest = std::make_unique<LatestByThread>();
        return (*latest)[index_of(thread) % latest->size()];
    }
    std::array<Latest*, 2> latest_for(const Row& row) {
        const size_t site = index_of(row.block.site);
        return {&slot_of(latest_by_site_[site], row.thread),
                &slot_of(latest_by_function_[functions_[site]], row.thread)};
    }

    Thread& thread_of(const Row& row) {
        if (thread_ == nullptr || row.thread != thread_id_) thread_ = &threads_[thread_id_ = row.thread];
        return *thread_;
    }

    void allocate(const Row& row) {
        ++work_[index_of(row.block.site)].allocations;
        for (Latest* latest : latest_for(row)) *latest = {row.block, row.thread};
        Thread& thread = thread_of(row);
        thread.recent[thread.allocations++ % kRecentBlocks] = {row.block.placed, row.time};
    }

    void free(const Row& row) {
        const Block& old = row.block;
        const Chain chain = take_chain(old);
        std::optional<Block> successor;
        const std::array<Latest*, 2> candidates = latest_for(row);
        for (const Latest* latest : candidates) {
            if (!successor && latest->thread == row.thread && latest->block.placed > old.placed &&
                latest->block.size > old.size) {
                successor = latest->block;
            }
        }
        // A block that has ended, or that has a predecessor already, can be nobody's successor.
        for (Latest* latest : candidates) {
            if (latest->block.placed == old.placed ||
                (successor && latest->block.placed == successor->placed))
                *latest = {};
        }
        if (successor) return link(old, chain, *successor, old.size);
        if (chain.is_counted) return;
        for (const RecentBlock& recent : thread_of(row).recent) {
            if (recent.placed != old.placed || row.time - recent.time > max_temporary_ticks_) continue;
            ++work_[index_of(old.site)].temporaries;
            work_[index_of(old.site)].temporary_bytes += old.size;
        }
    }

    void reallocate(const Row& row) {
        ++work_[index_of(row.block.site)].allocations;
        const auto& [old, chain] = released_;
        if (row.block.size <= old.size) return;
        const bool is_remapped = old.size >= kMinRemappedBytes && old.address % kMinPageSize == 16;
        link(old, chain, row.block, old.address == row.block.address || is_remapped ? 0 : old.size);
    }

    static bool repeats(uint64_t first, uint64_t second, uint64_t third) {
        if (first == 0) return false;
        if (third - second == second - first) return true;
        const double before = static_cast<double>(second) / static_cast<double>(first);
        const double factor = static_cast<double>(third) / static_cast<double>(second);
        return factor >= kMinGrowthFactor && factor <= kMaxGrowthFactor &&
               std::abs(factor - before) <= kFactorTolerance * (before - 1);
    }

    void link(const Block& old, const Chain& chain, const Block& successor, uint64_t copied_bytes) {
        const bool counts = repeats(chain.previous_size, old.size, successor.size);
        if (chains_.insert_or_assign(successor.placed, Chain{old.size, copied_bytes, counts}).second)
            ++chains_by_site_[index_of(successor.site)];
        if (!counts) return;
        WastedWork& work = work_[index_of(successor.site)];
        const auto count = [&](uint64_t bytes) {
            work += {.chain_blocks = 1,
                     .copies = bytes != 0 ? 1U : 0U,
                     .copied_bytes = bytes,
                     .largest_grown = successor.size};
        };
        count(copied_bytes);
        if (!chain.is_counted) count(chain.copied_bytes);
    }

    Chain take_chain(const Block& block) {
        uint64_t& count = chains_by_site_[index_of(block.site)];
        if (count == 0) return {};
        const auto found = chains_.extract(block.placed);
        if (!found) return {};
        --count;
        return found.mapped();
    }

    std::span<const uint32_t> functions_;
    Ticks max_temporary_ticks_;
    std::vector<WastedWork> work_;
    absl::flat_hash_map<Step, Chain> chains_;  // by the live block's `placed`
    std::vector<uint64_t> chains_by_site_;     // spares most frees the lookup
    std::vector<std::unique_ptr<LatestByThread>> latest_by_site_;
    std::vector<std::unique_ptr<LatestByThread>> latest_by_function_;
    struct {
        Block block;
        Chain chain;
    } released_;  // by the row before a reallocation's
    absl::flat_hash_map<ThreadId, Thread> threads_;
    ThreadId thread_id_{};
    Thread* thread_ = nullptr;
};

}  // namespace

WastedWork& WastedWork::operator+=(const WastedWork& other) {
    allocations += other.allocations;
    chain_blocks += other.chain_blocks;
    copies += other.copies;
    copied_bytes += other.copied_bytes;
    largest_grown = std::max(largest_grown, other.largest_grown);
    temporaries += other.temporaries;
    temporary_bytes += other.temporary_bytes;
    return *this;
}

std::vector<WastedWork> find_wasted_work(const store::Trace& trace, std::span<const uint32_t> functions,
                                         const Progress& progress) {
    WorkReplay replay(trace, functions);
    for_each_row(
        trace, 0, end_of(trace).step, [&](const Row& row, Step) { replay.read(row); }, progress);
    return replay.finish();
}

}  // namespace memreel::query
