#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "model/catalog_builder.hpp"
#include "model/row.hpp"

namespace memreel::store {

// Most sites are idle at any time, so a totals section usually lists only the changes since the one before. A
// reader must then add up all sections since the last full one. To bound that, the encoder writes a full
// section whenever the changes since the last would take about twice as long to read.
class TotalsEncoder {
public:
    struct Encoded {
        bool full = false;
        std::vector<std::string> parts;
    };

    // A full table has the retired sites too, which are kept for it in a few bytes each. Past this many bytes
    // they are dropped, and only changes are written from then on.
    explicit TotalsEncoder(size_t max_retired_bytes) : max_retired_bytes_(max_retired_bytes) {}

    Encoded encode(std::span<const SiteTotal> totals, const CatalogBuilder& definitions, bool prefer_full);
    // The sites' last changes must have been encoded. Their ids start from nothing when they are next used.
    void retire(std::span<const SiteId> sites, const CatalogBuilder& definitions);

private:
    // Encoded entries. Each gives its site as a gain over the last, which wraps where a run starts anew.
    struct Entries {
        std::vector<std::string> parts;
        size_t last_site = 0;
        size_t count = 0;
        size_t bytes = 0;

        template <class TakeFigures>
        void add_run(std::vector<SiteId> sites, const CatalogBuilder& definitions, TakeFigures take_figures);
    };

    size_t max_retired_bytes_;
    std::vector<SiteTotal> written_;
    size_t changes_since_full_ = 0;
    Entries retired_;
    bool can_write_full_ = true;
};

}  // namespace memreel::store
