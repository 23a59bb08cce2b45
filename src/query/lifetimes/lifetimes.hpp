#pragma once

#include <array>

#include "query/seek/heap_selection.hpp"
#include "query/seek/progress.hpp"
#include "query/tree/age_class.hpp"
#include "query/tree/block_selection.hpp"
#include "query/tree/size_class.hpp"

namespace memreel::query {

struct Tally {
    uint64_t count = 0;
    uint64_t bytes = 0;

    void add(const Block& block) { *this += {block.count(), block.bytes()}; }
    Tally& operator+=(const Tally& other) { return *this = {count + other.count, bytes + other.bytes}; }
    bool operator==(const Tally&) const = default;
};

// A chain is a block and the reallocations that follow from it. Each counts at the site that made it.
struct SiteLifetimes {
    Tally allocated;
    Tally short_lived;
    uint64_t reallocations = 0;
    Tally copied;                // by the reallocations that changed the address
    uint64_t chains = 0;         // that had their first reallocation here
    uint64_t longest_chain = 0;  // in reallocations, up to one made here
    uint64_t largest_reallocation = 0;

    SiteLifetimes& operator+=(const SiteLifetimes& other);
    bool operator==(const SiteLifetimes&) const = default;
};

// A reallocation ends one life and begins another; a move by a collector does not.
struct Lifetimes {
    std::array<Tally, kLifetimeClasses> by_lifetime{};
    Tally never_ended;
    std::array<Tally, kSizeClasses> by_size{};
    std::vector<SiteLifetimes> by_site;

    bool operator==(const Lifetimes&) const = default;
};

struct LifetimeOptions {
    Ticks threshold = 0;                        // a block that ends within it is short-lived
    std::vector<SiteId> sites;                  // if any, only the blocks of these count
    const BlockSelection* selection = nullptr;  // if any, only its blocks count
};

// Replays the whole trace.
Lifetimes measure_lifetimes(const store::Trace& trace, const HeapSelection& heaps,
                            const LifetimeOptions& options, const Progress& progress = {});

}  // namespace memreel::query
