#pragma once

#include "store/file/storage.hpp"
#include "store/sections/symbol_batch.hpp"

namespace memreel::store {

// Throws if the file is still being written, or if appending would overwrite sections after damage.
void require_appendable(const Storage& storage);

// Adds symbols and a directory after the last whole section. No byte of a whole section changes, so
// the trace opens whenever this is interrupted. After an Error the additions are gone.
void append_symbols(const Storage& storage, const SymbolBatch& batch);

}  // namespace memreel::store
