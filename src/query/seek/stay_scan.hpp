#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "query/seek/birth_times.hpp"
#include "query/seek/live_scan.hpp"
#include "store/read_ahead.hpp"

namespace memreel::query {

// The time that one block spent at one address. Most blocks have one stay. A block that a garbage collector
// moves, or a mapping that is partly unmapped, has several.
struct Stay {
    static constexpr Step kEndless = UINT64_MAX;

    Block block;
    Ticks begin_time = 0;
    Step ended = kEndless;  // the row that ended it, of which the remaining fields are
    Ticks end_time = 0;
    ThreadId end_thread{};
    StackId end_stack{};
    RowKind end_kind{};
};

struct StayFilter {
    BlockFilter blocks;    // its `since` and `until` are about the row that placed the block
    Step ended_since = 0;  // not ended before this row
    // If set, ended before this row. That leaves out the endless stays.
    std::optional<Step> ended_until;
    std::function<bool(const Block&)> wants;  // a further condition, if any

    // The fields that nobody needs may be left unset, which is quicker.
    bool needs_begin_time = true;
    bool needs_end = true;

    void keep_live_after(Step step) {
        blocks.until = std::min(blocks.until, step);
        ended_since = std::max(ended_since, step);
    }
};

// Gives the stays that pass a filter, a batch at a time and in no set order. It reads only what the filter
// calls for:
//
//                since        until
//   ---------------|############|--.---.-------------.----------[ last census ]
//                   every row    the deaths of later chunks      the endless ones
//
// A stay is given at the row that ends it, which repeats the whole block. So only the time of its beginning
// has to be remembered, and only if both times are needed: that takes 10 to 20 bytes for each live block.
// Past `until`, a chunk is skipped if its summary shows that it ends no block that old, and so is all between
// two censuses that have equally many of the wanted blocks.
class StayScan {
public:
    StayScan(const store::Trace& trace, StayFilter filter, Progress progress = {});
    StayScan(const StayScan&) = delete;
    StayScan& operator=(const StayScan&) = delete;

    // Empty once all have been given. A batch is valid until the next call.
    std::span<const Stay> next_batch();

private:
    bool wants(const Block& block) const;
    BlockFilter live_filter() const;
    uint64_t count_live(Step step) const;
    void date_older_blocks();
    Ticks begin_time_of(const Block& block);

    bool read_next_chunk();
    bool ends_wanted_block(const store::ChunkRef& chunk);
    void skip_to_census();
    void read_beginnings(const store::ChunkRef& chunk);
    void read_ends(const store::ChunkRef& chunk);
    bool read_live_blocks();

    const store::Trace& trace_;
    store::ReadAhead reader_{trace_};
    StayFilter filter_;
    Progress progress_;
    std::vector<uint8_t> wanted_sites_;

    bool follows_ends_ = true;  // otherwise a stay is given at the row that begins it
    Step first_row_ = 0;        // the rows to read, as far as they are useful
    Step end_row_ = 0;
    Step next_row_ = 0;
    std::optional<Step> live_at_;  // the wanted blocks that are live there come last

    BirthTimes births_;
    std::vector<Step> older_steps_;  // of the wanted blocks that were placed before `first_row_`, in order
    std::vector<Ticks> older_times_;
    std::optional<uint64_t> open_;   // the wanted blocks that have begun and not ended, if all were seen
    Step least_birth_ = 0;           // among the wanted blocks
    uint64_t fruitless_deaths_ = 0;  // read since the last wanted one

    std::optional<BlockFilter> live_filter_;
    std::optional<LiveScan> live_;
    std::vector<Stay> batch_;
};

}  // namespace memreel::query
