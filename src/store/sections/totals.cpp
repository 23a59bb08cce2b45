#include "store/sections/totals.hpp"

#include "store/sections/column.hpp"

namespace memreel::store {
namespace {

// Opening a section costs about as much as reading this many of its entries.
constexpr size_t kSectionCost = 100;

}  // namespace

TotalsEncoder::Encoded TotalsEncoder::encode(std::span<const SiteTotal> totals, bool force_full) {
    Encoded encoded{.full = force_full || changes_since_full_ > 2 * totals.size() + 4 * kSectionCost};
    if (encoded.full) written_.clear();
    written_.resize(totals.size());

    ByteWriter out;
    size_t previous = 0;
    for (size_t site = 0; site < totals.size(); ++site) {
        if (totals[site] == written_[site]) continue;
        const SiteTotal change = totals[site] - std::exchange(written_[site], totals[site]);
        out.put(site - std::exchange(previous, site), zigzag(change.live_bytes), zigzag(change.live_blocks),
                change.allocated_bytes, change.allocations);
        ++changes_since_full_;
        if (out.size() >= kDefaultPartBytes) encoded.parts.push_back(out.take());
    }
    if (out.size() != 0) encoded.parts.push_back(out.take());
    changes_since_full_ = encoded.full ? 0 : changes_since_full_ + kSectionCost;
    return encoded;
}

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
