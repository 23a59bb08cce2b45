#pragma once

#include <span>

#include "symbols/pe/pe_search.hpp"

namespace memreel::symbols {

// Looks up addresses, counted from the module's base, by running llvm-symbolizer. Subtract 1 from a return
// address first. Throws if the PDB is missing, or if that program is missing or fails.
std::vector<InlineChain> resolve_pe(const PeFiles& files, std::span<const uint64_t> addresses);

}  // namespace memreel::symbols
