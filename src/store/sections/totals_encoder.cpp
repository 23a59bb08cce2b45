#include "store/sections/totals_encoder.hpp"

#include <algorithm>
#include <memory>

#include "store/file/bytes.hpp"
#include "store/file/framing.hpp"

namespace memreel::store {
namespace {

// Opening a section costs about as much as reading this many of its entries.
constexpr size_t kSectionCost = 100;

}  // namespace

// The program may be waiting for this, and there may be 10^5 sites. So nothing is copied or grown on the way.
template <class TakeFigures>
void TotalsEncoder::Entries::add_run(std::vector<SiteId> sites, const CatalogBuilder& definitions,
                                     TakeFigures take_figures) {
    constexpr size_t kMaxEntryBytes = 5 * kMaxVarintBytes;
    const auto stored = [&](SiteId site) { return index_of(definitions.stored(site)); };
    if (!std::ranges::is_sorted(sites, {}, stored)) std::ranges::sort(sites, {}, stored);
    count += sites.size();
    const auto buffer = std::make_unique_for_overwrite<uint8_t[]>(
        std::min(sites.size() * kMaxEntryBytes, kDefaultPartBytes + kMaxEntryBytes));
    for (auto site = sites.begin(); site != sites.end(); bytes += parts.back().size()) {
        uint8_t* out = buffer.get();
        for (; site != sites.end() && static_cast<size_t>(out - buffer.get()) < kDefaultPartBytes; ++site) {
            const SiteTotal total = take_figures(index_of(*site));
            out = put_varint(out, stored(*site) - std::exchange(last_site, stored(*site)));
            for (const uint64_t figure : {zigzag(total.live_bytes), zigzag(total.live_blocks),
                                          total.allocated_bytes, total.allocations})
                out = put_varint(out, figure);
        }
        parts.emplace_back(reinterpret_cast<const char*>(buffer.get()), out - buffer.get());
    }
}

TotalsEncoder::Encoded TotalsEncoder::encode(std::span<const SiteTotal> totals,
                                             const CatalogBuilder& definitions, bool prefer_full) {
    const bool is_due = changes_since_full_ > 2 * (totals.size() + retired_.count) + 4 * kSectionCost;
    const bool full = can_write_full_ && (prefer_full || is_due);
    written_.resize(totals.size());

    std::vector<SiteId> changed;
    changed.reserve(totals.size());
    for (size_t site = 0; site < totals.size(); ++site) {
        if (full) written_[site] = {};
        if (totals[site] != written_[site]) changed.push_back(static_cast<SiteId>(site));
    }
    changes_since_full_ = full ? 0 : changes_since_full_ + changed.size() + kSectionCost;
    Entries entries = full ? retired_ : Entries{};
    entries.add_run(std::move(changed), definitions,
                    [&](size_t site) { return totals[site] - std::exchange(written_[site], totals[site]); });
    return {full, std::move(entries.parts)};
}

void TotalsEncoder::retire(std::span<const SiteId> sites, const CatalogBuilder& definitions) {
    std::vector<SiteId> run(sites.begin(), sites.end());
    std::erase_if(run, [&](SiteId site) { return index_of(site) >= written_.size(); });
    if (can_write_full_) retired_.add_run(run, definitions, [&](size_t site) { return written_[site]; });
    for (const SiteId site : run) written_[index_of(site)] = {};
    if (retired_.bytes <= max_retired_bytes_) return;
    can_write_full_ = false;
    retired_ = {};
}

}  // namespace memreel::store
