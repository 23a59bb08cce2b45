#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "ingest/ingest.hpp"
#include "memtrace/stream/protocol.hpp"

namespace memreel::memtrace {

// The heap of every block in files before V3, where an address alone identifies a block.
inline constexpr uint64_t kHeapByCore = UINT64_MAX;

// MemTrace's rules for heaps and blocks. A block is identified by the client's heap number and its
// address, whether or not a heap of that number exists.
class ClientHeaps {
public:
    explicit ClientHeaps(ingest::Ingest& ingest) : ingest_(ingest) {}

    void create(uint64_t number, std::string_view name, StackId stack);
    void destroy(uint64_t number, StackId stack);
    void change_core(const Event& event, StackId stack);
    void allocate(const Event& event, StackId stack, ScopeId scope);
    void reallocate(const Event& event, StackId stack, ScopeId scope);
    void free(const Event& event, StackId stack);

    uint64_t failed_allocations() const { return failed_allocations_; }
    // Roughly, beyond what the Ingest holds.
    uint64_t memory_bytes() const;

private:
    struct Numbered {
        ingest::LiveHeap* heap = nullptr;  // null unless it exists
        uint64_t created = 0;
        // The blocks of this number that are not in `heap`: it did not exist, or was replaced since.
        absl::flat_hash_map<uint64_t, ingest::LiveHeap*> strays;
        // Where they are kept, so as not to collide with the blocks of the heap that they are shown under.
        absl::flat_hash_map<HeapId, ingest::LiveHeap*> stand_ins;

        ingest::LiveHeap* holder_of(uint64_t address) const;
    };

    Numbered& numbered(uint64_t number) {
        if (number < by_small_number_.size() && by_small_number_[number] != nullptr) [[likely]] {
            return *by_small_number_[number];
        }
        return add_number(number);
    }
    Numbered& add_number(uint64_t number);
    ingest::LiveHeap& home_for(uint64_t number, uint64_t address);
    SiteId site(const ingest::LiveHeap& heap, StackId stack, ScopeId scope);
    void anomaly(AnomalyKind kind, const Event& event, uint64_t address, StackId stack);

    ingest::Ingest& ingest_;
    absl::node_hash_map<uint64_t, Numbered> by_number_;
    std::array<Numbered*, 256> by_small_number_{};
    absl::btree_map<uint64_t, ingest::LiveHeap*> with_core_;  // by order of creation
    uint64_t creations_ = 0;
    uint64_t failed_allocations_ = 0;
};

}  // namespace memreel::memtrace
