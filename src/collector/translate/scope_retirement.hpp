#pragma once

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <span>

#include "model/catalog_builder.hpp"

namespace memreel::collector {

// Decides when scopes are retired. A server that labels each request with a scope of its own makes new scopes
// and sites without end, and the collector need only remember those that have live blocks.
//
// A retired scope that comes back is defined in the trace a second time. That is exact but wasteful, so a
// program that cycles through a large set of scopes is allowed to keep more and more of them.
class ScopeRetirement {
public:
    // `slack` is how many times the usual number to allow.
    bool is_due(const CatalogBuilder& definitions, size_t slack) const {
        return definitions.scope_ids.in_use() >= kMinScopes && weight_of(definitions) >= slack * max_weight_;
    }

    // `hashes` are of the texts that were retired.
    void done(const CatalogBuilder& definitions, std::span<const size_t> hashes) {
        size_t watched = 0;
        size_t came_back = 0;
        for (const size_t hash : hashes) {
            if (hash % kWatchOneIn != 0) continue;
            ++watched;
            came_back += retired_.contains(hash) ? 1 : 0;
            if (retired_.size() < kMaxWatched) retired_.insert(hash);
        }
        // If no text was retired, the scopes were all new combinations of texts that last.
        if (came_back * 4 >= watched) max_weight_ *= 2;
        max_weight_ = std::max(max_weight_, 2 * weight_of(definitions));
    }

private:
    static constexpr size_t kMinScopes = 1024;
    static constexpr size_t kWatchOneIn = 64;
    static constexpr size_t kMaxWatched = 16384;

    static size_t weight_of(const CatalogBuilder& definitions) {
        return 4 * definitions.scope_ids.in_use() + definitions.site_ids.in_use();
    }

    size_t max_weight_ = 128 << 10;
    absl::flat_hash_set<size_t> retired_;
};

// Takes the place of ScopeRetirement where only the latest events are kept. All kinds of definition are then
// retired, whenever they have doubled, so their number stays within twice of what is in use.
class DefinitionRetirement {
public:
    bool is_due(const CatalogBuilder& definitions, size_t slack) const {
        return weight_of(definitions) >= slack * max_weight_;
    }
    void done(const CatalogBuilder& definitions) {
        max_weight_ = std::max(kMinWeight, 2 * weight_of(definitions));
    }

private:
    static constexpr size_t kMinWeight = 128 << 10;

    // Roughly in proportion to the memory that each takes.
    static size_t weight_of(const CatalogBuilder& definitions) {
        return definitions.stack_ids.in_use() + 4 * definitions.site_ids.in_use() +
               2 * (definitions.scope_ids.in_use() + definitions.string_ids.in_use());
    }

    size_t max_weight_ = kMinWeight;
};

}  // namespace memreel::collector
