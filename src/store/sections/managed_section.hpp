#pragma once

// Encodes the growing tables of ManagedCode. Each section continues the tables of the sections before it. A
// part is a run of entries, each of which is the number of its table and then its fields.

#include "model/managed_code.hpp"
#include "store/file/section_reader.hpp"

namespace memreel::store {

class ManagedEncoder {
public:
    // Returns the parts for what has been added since the last call.
    std::vector<std::string> encode_new(const ManagedCode& code);

private:
    size_t assemblies_ = 1;
    size_t types_ = 1;
    size_t methods_ = 1;
};

void read_managed_code(SectionReader<SectionKind::kManagedCode> reader, ManagedCode& code);

}  // namespace memreel::store
