#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/ids.hpp"
#include "model/symbol.hpp"
#include "store/file/section_reader.hpp"
#include "store/file/section_writer.hpp"

namespace memreel::store {

// The contents of a symbols section. It overrides what earlier ones say of its frames and modules.
struct SymbolBatch {
    std::vector<std::pair<FrameId, InlineChain>> frames;
    // Each says why a module's symbols could not be read. An empty text withdraws an earlier problem.
    std::vector<std::pair<ModuleId, std::string>> problems;

    bool empty() const { return frames.empty() && problems.empty(); }
};

void write_symbols(SectionFile& file, const SymbolBatch& batch);
SymbolBatch read_symbols(SectionReader<SectionKind::kSymbols> reader);

}  // namespace memreel::store
