#pragma once

#include <string>
#include <vector>

#include "model/catalog_builder.hpp"
#include "store/file/section_reader.hpp"

namespace memreel::store {

// Encodes a growing catalog: each call gives the parts for what was added since the last.
class DefinitionEncoder {
public:
    std::vector<std::string> encode_new(CatalogBuilder& definitions);

private:
    size_t next_frame_ = index_of(FrameId::kFirstReal);
    size_t next_heap_ = 1;
    StackId last_site_stack_{};
};

// Appends a section's definitions, having checked that each refers only to earlier ones.
void read_definitions(SectionReader<SectionKind::kDefinitions> reader, Catalog& catalog);

}  // namespace memreel::store
