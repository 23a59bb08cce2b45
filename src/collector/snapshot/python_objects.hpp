#pragma once

// What a snapshot must know about the heap `python`.

#include "collector/snapshot/heap_scan.hpp"
#include "model/catalog.hpp"

namespace memreel::collector {

// For HeapLayout::python_sites.
std::vector<bool> find_python_sites(const Catalog& catalog);

// Python's garbage collector keeps all containers in doubly linked lists. Those links own nothing, yet they
// would make each container seem shared with its neighbours, and so with the whole heap. This removes the
// links that lead to small objects from the scanned words.
void cut_garbage_collector_links(HeapScan& scan);

}  // namespace memreel::collector
