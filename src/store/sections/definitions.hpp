#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/catalog.hpp"
#include "store/file/section_reader.hpp"

namespace memreel::store {

// Encodes a growing catalog: each call gives the parts for what was added since the last.
class DefinitionEncoder {
public:
    std::vector<std::string> encode_new(const Catalog& catalog);

private:
    std::array<size_t, 6> encoded_{};
};

// Appends a section's definitions, having checked that each refers only to earlier ones.
void read_definitions(SectionReader<SectionKind::kDefinitions> reader, Catalog& catalog);

}  // namespace memreel::store
