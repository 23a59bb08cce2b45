#pragma once

#include <absl/container/flat_hash_map.h>

#include "query/seek/live_blocks.hpp"

namespace memreel::query {

// Finds the blocks that are live after some row, in two parts: those of one census, and the rest.
//
//   with a later census    it has the survivors, and the rest are death rows on the way to it
//   without                the census before, less those that have died, and the rows since
class LiveScan {
public:
    LiveScan(const store::Trace& trace, Step step, const BlockFilter& filter, const Progress& progress);

    // Comes before any page is read, and may be repeated.
    void visit_outside_census(const BlockVisitor& visit);
    // Those that may hold a wanted block.
    std::span<const store::CensusPage> pages() const { return pages_; }
    std::vector<Block> read(const store::CensusPage& page);

private:
    void visit_later_deaths(const BlockVisitor& visit);
    void visit_earlier_rows(const BlockVisitor& visit);
    bool wanted(const Block& block) const;
    void mark_dead(Step placed);
    bool is_dead(Step placed) const;
    void advance();

    static constexpr int kDeadPageBits = 12;

    const store::Trace& trace_;
    Step step_;
    const BlockFilter& filter_;
    const Progress& progress_;
    std::vector<uint8_t> wanted_sites_;
    const store::CensusRef* census_ = nullptr;
    bool census_is_later_ = false;
    std::vector<store::CensusPage> pages_;
    std::vector<const store::ChunkRef*> chunks_;
    // A bit per row, for the rows near one whose block has died.
    absl::flat_hash_map<Step, std::unique_ptr<std::bitset<1 << kDeadPageBits>>> dead_;
    uint64_t parts_read_ = 0;
};

}  // namespace memreel::query
