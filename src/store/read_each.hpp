#pragma once

#include "store/file/section_reader.hpp"
#include "store/file/storage.hpp"

namespace memreel::store {

// Calls `work(reader)` for every section of one kind, in order. Any Error is blamed on that section.
template <SectionKind Kind, class Work>
void read_each(const Storage& storage, Work work) {
    for (const SectionEntry& section : storage.sections()) {
        if (section.kind == Kind)
            storage.decode(section, [&] { work(SectionReader<Kind>(storage, section)); });
    }
}

}  // namespace memreel::store
