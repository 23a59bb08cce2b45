#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>

#include "memtrace/export/record_writer.hpp"

namespace memreel::memtrace {

// Writes the records of heaps, core ranges and blocks, so that MemTrace finds no contradiction in them.
//
// MemTrace needs each block's heap number, but a trace knows a block's heap only by name, and several
// allocators may have that name. A block goes to the one that has a core range at its address, or else to the
// newest. If that one has a block at the address already, it goes to a spare heap of the same name.
class ExportedHeaps {
public:
    ExportedHeaps(const Catalog& catalog, RecordWriter& out)
        : catalog_(catalog), out_(out), by_name_(catalog.heaps.size()) {}

    // Returns the number of the allocator that the note is about, and creates its heap if it is new.
    uint32_t open(const Note& note);
    void destroy(const Note& note);
    void change_core(const Note& note);

    void allocate(const Block& block);
    void reallocate(const Block& old_block, const Block& block);
    void free(const Block& block);

private:
    struct Numbered {
        HeapId name{};
        uint64_t origin = 0;
        uint64_t blocks = 0;
        // The record is delayed until the blocks that were wrongly given to this heap have ended.
        bool destroyed = false;
        RangeMap<bool> core;
    };
    struct Named {
        absl::btree_set<uint32_t> numbers;  // not destroyed
        RangeMap<uint32_t> core_owners;
        std::vector<uint32_t> spares;
    };
    struct Placed {
        uint32_t number = 0;
        uint64_t origin = 0;
    };

    uint32_t create(HeapId name);
    uint32_t number_for(const Block& block);
    bool is_free(uint32_t number, uint64_t address) const { return !taken_.contains({number, address}); }
    void place(const Block& block, Placed placed);
    void write_core(Code code, uint32_t number, Range range);
    void write_destroy_if_due(uint32_t number);

    const Catalog& catalog_;
    RecordWriter& out_;
    std::vector<Numbered> by_number_;
    std::vector<Named> by_name_;  // by HeapId
    absl::flat_hash_map<uint64_t, uint32_t> by_instance_;
    absl::flat_hash_map<Step, Placed> blocks_;
    absl::flat_hash_set<std::pair<uint32_t, uint64_t>> taken_;
};

}  // namespace memreel::memtrace
