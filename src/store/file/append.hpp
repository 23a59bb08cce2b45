#pragma once

#include "store/file/storage.hpp"
#include "store/sections/symbol_batch.hpp"

namespace memreel::store {

// Throws if the file is still being written, or if appending would overwrite sections after damage.
void require_appendable(const Storage& storage);

// Adds symbols and a new directory after the last whole section. No byte of a whole section changes, so the
// trace still opens if this is interrupted. If it throws, the additions are removed.
void append_symbols(const Storage& storage, const SymbolBatch& batch);

}  // namespace memreel::store
