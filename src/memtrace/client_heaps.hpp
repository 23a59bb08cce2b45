#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "ingest/ingest.hpp"
#include "memtrace/stream/protocol.hpp"

namespace memreel::memtrace {

// Files before version 3 do not say which heap a block is in. Their blocks get this heap number, and are
// shown under the heap that has a core range at their address.
inline constexpr uint64_t kHeapByCore = UINT64_MAX;

// Applies MemTrace's rules for heaps and blocks, which are looser than Ingest's. In MemTrace a block is
// identified by the client's heap number and its address, whether or not a heap of that number exists.
//
// A block whose number has no heap is a "stray". It is shown under the heap that has a core range at its
// address, or else under `(unknown heap)`. That heap may have a block of its own at the same address, so the
// stray is kept in a "stand-in": a separate LiveHeap of the same name.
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
    // Estimates the memory that this holds, beyond that of the Ingest.
    uint64_t memory_bytes() const;

private:
    // All that belongs to one of the client's heap numbers.
    struct Numbered {
        ingest::LiveHeap* heap = nullptr;  // null unless a heap of this number exists
        uint64_t created = 0;
        // Says which LiveHeap holds each stray. These blocks came when the number had no heap, or their heap
        // has since been replaced by another of the same number.
        absl::flat_hash_map<uint64_t, ingest::LiveHeap*> strays;
        // The stand-ins, by the heap that their blocks are shown under.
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
