#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "query/seek/live_blocks.hpp"

namespace memreel::query {

// Finds the blocks that are live after some row (`step`), without replaying the trace. A census is a stored
// list of all live blocks. The answer comes in two parts: blocks of one census, and the rest.
//
//   ---- step ------- census ---->   A block that is live at `step` either survives to the later census, or
//             <-rows->               ends in one of the rows between. Both are filtered by when it was
//             placed.
//
//   --- census ------- step ----->   After the last census, the rows since then give the newer blocks, and
//              <-rows->              say which of the census's blocks have ended.
class LiveScan {
public:
    LiveScan(const store::Trace& trace, Step step, const BlockFilter& filter, const Progress& progress);

    // Comes before any page is read, and may be repeated.
    void visit_outside_census(const BlockVisitor& visit);
    // The pages of the census that may hold a wanted block.
    std::span<const store::CensusPage> pages() const { return pages_; }
    std::vector<Block> read(const store::CensusPage& page);

    // In place of those three: the blocks of the next chunk or page, or nothing after the last.
    std::optional<std::vector<Block>> next();

private:
    std::vector<Block> read_outside_census(size_t part);
    std::vector<Block> read_later_deaths(const store::ChunkRef& chunk) const;
    std::vector<Block> read_earlier_rows(const store::ChunkRef& chunk);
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
    // Has a bit for each row that placed a block which has ended since. Pages of bits are made on demand.
    absl::flat_hash_map<Step, std::unique_ptr<std::bitset<1 << kDeadPageBits>>> dead_;
    uint64_t parts_read_ = 0;
};

}  // namespace memreel::query
