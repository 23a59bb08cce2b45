#include "query/seek/live_blocks.hpp"

#include <algorithm>
#include <optional>

#include "query/seek/live_scan.hpp"

namespace memreel::query {
namespace {

// A block's address and the row that placed it. No two blocks have the same key, even if they overlap.
using Key = std::pair<uint64_t, Step>;
constexpr Key kPastLastKey{UINT64_MAX, UINT64_MAX};
constexpr auto kKeyOf = [](const Block& block) { return Key{block.address, block.placed}; };

// Merges sorted runs of blocks, which may be added while it is under way.
class Merge {
public:
    explicit Merge(const BlockVisitor& visit) : visit_(visit) {}

    void add(std::vector<Block> blocks) {
        if (blocks.empty()) return;
        if (!std::ranges::is_sorted(blocks, {}, kKeyOf)) std::ranges::sort(blocks, {}, kKeyOf);
        runs_.push_back({std::move(blocks)});
        std::ranges::push_heap(runs_, std::greater(), &Run::head);
    }

    void visit_below(Key limit) {
        while (!runs_.empty() && runs_.front().head() < limit) {
            std::ranges::pop_heap(runs_, std::greater(), &Run::head);
            Run& run = runs_.back();
            const Key stop = runs_.size() == 1 ? limit : std::min(limit, runs_.front().head());
            const size_t first = run.next;
            while (++run.next < run.blocks.size() && run.head() < stop) {
            }
            visit_(std::span(run.blocks).subspan(first, run.next - first));
            if (run.next == run.blocks.size()) {
                runs_.pop_back();
            } else {
                std::ranges::push_heap(runs_, std::greater(), &Run::head);
            }
        }
    }

private:
    struct Run {
        std::vector<Block> blocks;
        size_t next = 0;

        Key head() const { return kKeyOf(blocks[next]); }
    };

    const BlockVisitor& visit_;
    std::vector<Run> runs_;
};

// Adds the lowest blocks outside the census from `begin` on. Returns the key of the first left out.
Key add_lowest(LiveScan& scan, Merge& merge, Key begin, size_t most) {
    std::vector<Block> lowest;
    Key end = kPastLastKey;
    scan.visit_outside_census([&](std::span<const Block> blocks) {
        for (const Block& block : blocks) {
            if (kKeyOf(block) < begin || kKeyOf(block) >= end) continue;
            lowest.push_back(block);
            if (lowest.size() < most) continue;
            const auto kept = lowest.begin() + static_cast<ptrdiff_t>(most * 3 / 4);
            std::ranges::nth_element(lowest, kept, {}, kKeyOf);
            end = kKeyOf(*kept);
            lowest.erase(kept, lowest.end());
        }
    });
    merge.add(std::move(lowest));
    // Each pass must get further than the last, even if a damaged trace lists one block many times.
    return std::max(end, Key{begin.first, begin.second + 1});
}

}  // namespace

void for_each_live_block(const store::Trace& trace, Step step, const BlockFilter& filter,
                         const BlockVisitor& visit, const Progress& progress) {
    LiveScan scan(trace, step, filter, progress);
    scan.visit_outside_census(visit);
    for (const store::CensusPage& page : scan.pages()) visit(scan.read(page));
}

void for_each_live_block_by_address(const store::Trace& trace, Step step, const BlockFilter& filter,
                                    const BlockVisitor& visit, const Progress& progress,
                                    size_t most_unsorted) {
    LiveScan scan(trace, step, filter, progress);
    std::vector<store::CensusPage> pages(scan.pages().begin(), scan.pages().end());
    const auto first_key = [](const store::CensusPage& page) { return Key{page.addresses.begin, 0}; };
    std::ranges::sort(pages, {}, first_key);

    Merge merge(visit);
    auto page = pages.begin();
    for (Key reached{}; reached != kPastLastKey;) {
        reached = add_lowest(scan, merge, reached, std::max<size_t>(most_unsorted, 2));
        for (; page != pages.end() && first_key(*page) < reached; ++page) {
            merge.visit_below(first_key(*page));
            merge.add(scan.read(*page));
        }
        merge.visit_below(reached);
    }
}

}  // namespace memreel::query
