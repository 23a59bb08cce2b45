#pragma once

// A seeded random program, and the whole state after each of its events, kept naively and with no
// knowledge of rows, chunks or censuses.

#include <map>
#include <random>
#include <set>

#include "support/trace_builder.hpp"

namespace memreel::test {

// A block's stay at one address. Events are counted from 1.
struct Stay {
    SiteId site{};
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t born = 0;
    uint64_t placed = 0;
    uint64_t ended = UINT64_MAX;
    StackId ended_by{};
    uint64_t chain = 0;     // the reallocations that led to it
    bool is_first = true;   // of its block
    bool lives_on = false;  // in another stay

    bool is_live_after(uint64_t events) const { return placed <= events && events < ended; }
};

struct ModelEvent {
    std::string kind;
    Ticks time = 0;
    ThreadId thread{};
    std::string mark;
    std::optional<size_t> begun, ended;  // stays, for an event about one block

    // The state after it, by address. Each declaration of a range has a number of its own.
    std::map<std::string, std::map<uint64_t, uint64_t>> declared;
    std::set<uint64_t> committed;
};

// What a site's ids stand for.
struct ModelSite {
    std::string heap;
    std::vector<SourceLocation> stack;                        // outermost first
    std::vector<std::pair<std::string, std::string>> scopes;  // outermost first
    std::string thread, class_name;
};

class Model {
public:
    Model(TraceBuilder& builder, uint64_t seed, size_t events);

    std::vector<Stay> stays;         // in the order of placing
    std::vector<ModelEvent> events;  // after one that stands for the start
    std::map<SiteId, ModelSite> sites;

private:
    struct Allocator {
        std::string name;
        HeapKind kind{};
        uint64_t base = 0;
        ingest::LiveHeap* heap = nullptr;
        std::map<uint64_t, size_t> live;
        std::map<uint64_t, uint64_t> core;
    };
    struct Reservation {
        uint64_t size = 0;
        uint64_t event = 0;
    };

    uint64_t below(uint64_t bound) { return random_() % bound; }
    uint64_t now() const { return events.size(); }
    uint64_t any_address(const Allocator& allocator, bool likely_live);
    SiteId any_site(HeapId heap);
    StackId stack_of(SiteId site) { return builder_.definitions().catalog()[site].stack; }

    std::string any_event(ModelEvent& event);
    std::string change_block(Allocator& allocator, ModelEvent& event);
    std::string change_heap(Allocator& allocator);
    std::string change_address_space();
    void cut_mappings(Range range, StackId stack);
    size_t begin(Allocator& allocator, Stay stay);
    size_t end(Allocator& allocator, uint64_t address, StackId stack);
    void record_ranges(ModelEvent& event) const;

    TraceBuilder& builder_;
    std::mt19937_64 random_;
    std::vector<std::pair<FrameId, InlineChain>> frames_;
    std::vector<Allocator> allocators_;
    Allocator mappings_{"mmap"};
    std::map<uint64_t, Reservation> reservations_;
    std::set<uint64_t> committed_;
};

}  // namespace memreel::test
