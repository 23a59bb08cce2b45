#include "store/sections/totals.hpp"

#include "store/sections/column.hpp"

namespace memreel::store {

void add_totals(SectionReader<SectionKind::kTotals> reader, std::span<SiteTotal> totals) {
    size_t site = 0;
    while (!reader.done()) {
        for (ColumnReader in(reader.read_part()); !in.done();) {
            site += in.varint();
            if (site >= totals.size()) ByteReader::malformed();
            totals[site] += SiteTotal{unzigzag(in.varint()), unzigzag(in.varint()), in.varint(), in.varint()};
        }
    }
}

}  // namespace memreel::store
