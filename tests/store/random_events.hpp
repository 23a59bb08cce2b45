#pragma once

#include <random>

#include "support/trace_builder.hpp"

namespace memreel::test {

// Feeds seeded events to a builder, and works out by itself, naively, which rows they should become.
class RandomEvents {
public:
    RandomEvents(TraceBuilder& builder, uint64_t seed);

    void add(size_t events);
    const std::vector<Row>& rows() const { return rows_; }
    const std::vector<Note>& notes() const { return notes_; }

private:
    struct Allocator {
        ingest::LiveHeap* heap = nullptr;
        std::map<uint64_t, Block> blocks;
    };

    uint64_t below(uint64_t bound) { return random_() % bound; }
    uint64_t any_address(const Allocator& allocator, bool likely_live);
    uint64_t any_size();
    StackId any_stack();
    SiteId any_site(HeapId heap);

    void allocate(Allocator& allocator);
    void free(Allocator& allocator);
    void relocate(Allocator& allocator, RowKind kind);
    void reset(Allocator& allocator);
    void change_mappings();

    void expect_begin(Allocator& allocator, RowKind kind, Block block, bool keeps_birth = false);
    void expect_end(Allocator& allocator, RowKind kind, uint64_t address, StackId stack);
    void expect_note(Note note);
    void expect_anomaly(AnomalyKind kind, HeapId heap, StackId stack, uint64_t address, uint64_t size);

    TraceBuilder& builder_;
    std::mt19937_64 random_;
    std::array<Allocator, 3> allocators_;
    Allocator mappings_;
    Ticks time_ = 0;
    ThreadId thread_{};
    uint64_t events_ = 0;
    std::vector<Row> rows_;
    std::vector<Note> notes_;
};

// What the builder of RandomEvents must be made with.
inline const Process kWithFreeStacks{.command = {"app"}, .free_stacks = true};

}  // namespace memreel::test
