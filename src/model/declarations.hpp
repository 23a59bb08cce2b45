#pragma once

#include <map>
#include <variant>
#include <vector>

#include "model/note.hpp"
#include "model/range_map.hpp"

namespace memreel::inline model {

// What the notes so far have declared of the address space, and not taken back.
struct Declarations {
    struct Core {
        HeapId heap{};
        RangeMap<std::monostate> ranges;
    };

    void apply(const Note& note);
    // The notes of the reservations, oldest first.
    std::vector<const Note*> reservations_by_age() const;

    std::map<uint64_t, Core> cores;         // by the heap's instance
    std::map<uint64_t, Note> reservations;  // by address
    RangeMap<std::monostate> committed;
};

}  // namespace memreel::inline model
