#include "query/seek/heap_selection.hpp"

#include "query/sites/nearest_names.hpp"

namespace memreel::query {

HeapSelection::HeapSelection(const store::Trace& trace, const std::string& name) : name_(name) {
    const Catalog& catalog = trace.catalog();
    selected_.resize(catalog.heaps.size());
    for (size_t index = 0; index < catalog.heaps.size(); ++index) {
        const Heap& heap = catalog.heaps[index];
        selected_[index] = name.empty() ? heap.counts_in_totals() : catalog[heap.name] == name;
        if (selected_[index] && index != 0) heaps_.push_back(static_cast<HeapId>(index));
    }
    if (!heaps_.empty() || name.empty() || name == "malloc" || name == "mmap") return;

    NearestNames nearest(name, 8);
    for (const Heap& heap : std::span(catalog.heaps).subspan(1)) nearest.offer(catalog[heap.name]);
    if (nearest.empty()) throw Error("there is no heap '{}': the trace has no heaps", name);
    throw Error("there is no heap '{}'; the nearest are {}", name, nearest.list());
}

}  // namespace memreel::query
