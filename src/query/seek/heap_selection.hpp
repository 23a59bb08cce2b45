#pragma once

#include <string>
#include <vector>

#include "store/trace.hpp"

namespace memreel::query {

// The heaps that a question is about.
class HeapSelection {
public:
    // An empty name selects all that count in totals. `malloc` and `mmap` are valid in any trace;
    // another unknown name is an Error that lists the nearest.
    HeapSelection(const store::Trace& trace, const std::string& name);

    bool contains(HeapId heap) const { return selected_[index_of(heap)]; }
    const std::vector<HeapId>& heaps() const { return heaps_; }
    const std::string& name() const { return name_; }
    bool is_total() const { return name_.empty(); }

private:
    std::string name_;
    std::vector<bool> selected_;
    std::vector<HeapId> heaps_;
};

}  // namespace memreel::query
