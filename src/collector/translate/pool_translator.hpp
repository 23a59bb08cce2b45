#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <array>
#include <string>
#include <vector>

#include "collector/translate/malloc_translator.hpp"

namespace memreel::collector {

// Translates the records of pools, the heaps that the user has named by their functions.
//
// Those functions tell less than memreel.h does, and the rest is inferred:
//
// - A pool may take its memory from malloc. The bytes must count once, so what a thread allocates during a
// call
//   of the pool is held back until the call returns. A malloc block that holds the pool's new block is a
//   *chunk*, and never enters the heap `malloc`. Any other does.
// - A pool may drop its blocks all at once. They end when the memory under them is freed or unmapped, or when
//   the pool gives it out again.
// - A reallocation may give its old address to another thread before it returns. The old block then ends
// early.
class PoolTranslator {
public:
    PoolTranslator(ingest::Ingest& ingest, MallocTranslator& malloc, std::vector<ThreadState>& threads,
                   bool inherits)
        : ingest_(ingest), malloc_(malloc), threads_(threads), inherits_(inherits) {}

    // Before the first record. A pool's number is its place among the names.
    void name_pools(const std::vector<std::string>& names);
    bool has_pools() const { return !pools_.empty(); }

    // For the kinds of pools.
    void translate(const RecordView& record, ThreadState& thread);
    // For all other records. Returns true if it has taken the record, which must then not be translated.
    bool intercept(const RecordView& record);
    // Translates what is still held back.
    void flush();

private:
    struct Pool {
        std::string name;
        ingest::LiveHeap* heap = nullptr;  // once it has had a record
        absl::btree_set<uint64_t> blocks;
        uint64_t unknown_frees = 0;
    };
    struct HeldBlock {
        std::array<ring::Word, ring::kHeaderWords + 2> words{};  // of a kMalloc record

        Range range() const { return Range::sized(words[ring::kHeaderWords], words[ring::kHeaderWords + 1]); }
    };
    // The call that a thread is in.
    struct Call {
        Pool* pool = nullptr;
        uint64_t old_address = 0;  // 0 once that block has ended
        std::vector<HeldBlock> held;
        Range moving_chunk;  // that a realloc has been given
    };
    struct Backing {
        uint64_t size = 0;
        bool is_chunk = false;
        Pool* core_of = nullptr;
    };

    Pool* find(uint64_t number);
    Call& call_of(uint32_t ring);
    void suspect_other_functions(const Pool& pool);
    void finish_call(const RecordView& result, ThreadState& thread, Pool& pool);
    void release_held(uint32_t ring);
    void release_held_block(uint64_t address);
    void end_blocks_in(Pool& pool, Range range, uint64_t spared = 0);
    bool take_allocation(const RecordView& record, uint64_t address, uint64_t size);
    bool take_free(uint64_t address);
    bool take_reallocation(const RecordView& record);

    ingest::Ingest& ingest_;
    MallocTranslator& malloc_;
    std::vector<ThreadState>& threads_;
    bool inherits_;
    std::vector<Pool> pools_;
    std::vector<Call> calls_;  // by ring
    size_t held_blocks_ = 0;
    // The chunks, and the other malloc blocks that are large enough to have a pool in them.
    absl::flat_hash_map<uint64_t, Backing> backings_;
};

}  // namespace memreel::collector
