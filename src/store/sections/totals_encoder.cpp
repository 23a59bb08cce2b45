#include "store/sections/totals_encoder.hpp"

#include <algorithm>

#include "store/file/bytes.hpp"
#include "store/file/framing.hpp"

namespace memreel::store {
namespace {

// Opening a section costs about as much as reading this many of its entries.
constexpr size_t kSectionCost = 100;

}  // namespace

void TotalsEncoder::Entries::add_run(std::vector<std::pair<SiteId, SiteTotal>> run) {
    constexpr auto kSite = &std::pair<SiteId, SiteTotal>::first;
    if (!std::ranges::is_sorted(run, {}, kSite)) std::ranges::sort(run, {}, kSite);
    count += run.size();
    for (auto entry = run.begin(); entry != run.end(); bytes += parts.back().size()) {
        ByteWriter out;
        for (; entry != run.end() && out.size() < kDefaultPartBytes; ++entry) {
            const auto& [site, total] = *entry;
            out.put(index_of(site) - std::exchange(last_site, index_of(site)), zigzag(total.live_bytes),
                    zigzag(total.live_blocks), total.allocated_bytes, total.allocations);
        }
        parts.push_back(out.take());
    }
}

TotalsEncoder::Encoded TotalsEncoder::encode(std::span<const SiteTotal> totals,
                                             const CatalogBuilder& definitions, bool prefer_full) {
    const bool is_due = changes_since_full_ > 2 * (totals.size() + retired_.count) + 4 * kSectionCost;
    const bool full = can_write_full_ && (prefer_full || is_due);
    if (full) written_.clear();
    written_.resize(totals.size());

    std::vector<std::pair<SiteId, SiteTotal>> changes;
    for (size_t site = 0; site < totals.size(); ++site) {
        if (totals[site] == written_[site]) continue;
        changes.emplace_back(definitions.stored(static_cast<SiteId>(site)),
                             totals[site] - std::exchange(written_[site], totals[site]));
    }
    changes_since_full_ = full ? 0 : changes_since_full_ + changes.size() + kSectionCost;
    Entries entries = full ? retired_ : Entries{};
    entries.add_run(std::move(changes));
    return {full, std::move(entries.parts)};
}

void TotalsEncoder::retire(std::span<const SiteId> sites, const CatalogBuilder& definitions) {
    std::vector<std::pair<SiteId, SiteTotal>> run;
    for (const SiteId site : sites) {
        if (index_of(site) < written_.size())
            run.emplace_back(definitions.stored(site), std::exchange(written_[index_of(site)], {}));
    }
    if (can_write_full_) retired_.add_run(std::move(run));
    if (retired_.bytes <= max_retired_bytes_) return;
    can_write_full_ = false;
    retired_ = {};
}

}  // namespace memreel::store
