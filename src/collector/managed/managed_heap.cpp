#include "collector/managed/managed_heap.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace memreel::collector {
namespace {

uint64_t address_of(uint64_t object) { return object & ~ring::kYoung; }
bool is_young(uint64_t object) { return (object & ring::kYoung) != 0; }

}  // namespace

ManagedHeap::ManagedHeap(ingest::Ingest& ingest, bool reports_deaths)
    : ingest_(ingest),
      heap_(ingest.open_heap("managed", HeapKind::kManaged)),
      reports_deaths_(reports_deaths) {}

void ManagedHeap::allocate(uint64_t object, uint64_t size, SiteId site) {
    const uint64_t address = address_of(object);
    if (!reports_deaths_) {
        if (heap_.is_live(address)) ingest_.free(heap_, address);
    } else if (is_young(object)) {
        young_.push_back(address);
    }
    ingest_.allocate(heap_, address, size, site);
}

void ManagedHeap::move(uint64_t from, uint64_t to) {
    // Worker threads report out of order, so the move that this one builds on may be yet to come.
    if (!heap_.is_live(address_of(from)) || heap_.is_live(address_of(to)))
        return void(early_moves_.emplace_back(from, to));
    if (is_young(to)) young_.push_back(address_of(to));
    ingest_.move(heap_, address_of(from), address_of(to));
}

void ManagedHeap::finish_moves() {
    for (size_t before = SIZE_MAX; early_moves_.size() < before;) {
        before = early_moves_.size();
        for (const auto& [from, to] : std::exchange(early_moves_, {})) move(from, to);
    }
    // An object that still occupies the target of a move must be dead. A move whose source is not live is of
    // an object whose allocation was never reported.
    for (const auto& [from, to] : std::exchange(early_moves_, {})) {
        if (from == to || !heap_.is_live(address_of(from))) continue;
        if (heap_.is_live(address_of(to))) ingest_.free(heap_, address_of(to));
        move(from, to);
    }
}

uint64_t ManagedHeap::collect(uint64_t generation, ring::Survey survey, StackId stack) {
    finish_moves();
    std::vector<uint64_t> survivors = std::exchange(survivors_, {});
    std::vector<uint64_t> dead;
    if (survey == ring::Survey::kNursery) {
        const absl::flat_hash_set<uint64_t> alive(survivors.begin(), survivors.end());
        dead = std::move(young_);
        std::erase_if(dead, [&](uint64_t address) { return alive.contains(address | ring::kYoung); });
    } else if (survey == ring::Survey::kWholeHeap) {
        std::ranges::sort(survivors);
        auto next = survivors.begin();
        heap_.for_each_block([&](const Block& block) {
            while (next != survivors.end() && address_of(*next) < block.address) ++next;
            if (next == survivors.end() || address_of(*next) != block.address) dead.push_back(block.address);
        });
    }
    if (survey != ring::Survey::kNowhere) young_.clear();
    uint64_t unknown = 0;
    for (const uint64_t object : survivors) {
        if (is_young(object)) young_.push_back(address_of(object));
        if (!heap_.is_live(address_of(object))) ++unknown;
    }
    ingest_.collect(heap_, dead, generation, stack);
    return unknown;
}

}  // namespace memreel::collector
