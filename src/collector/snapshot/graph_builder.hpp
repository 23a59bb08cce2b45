#pragma once

#include <functional>

#include "collector/snapshot/heap_scan.hpp"
#include "symbols/elf/data_symbols.hpp"

namespace memreel::collector {

using DataSymbolSource = std::function<std::shared_ptr<const symbols::DataSymbols>(const SnapshotModule&)>;

// Turns the scanned words into edges, and names the roots and classes. It no longer needs the process, and
// nothing of the program's data gets into the result.
Snapshot build_graph(std::unique_ptr<HeapScan> scan, const DataSymbolSource& symbols_of);

}  // namespace memreel::collector
