#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

#include "model/catalog.hpp"

namespace memreel::inline model {

// The ids of a table whose entries can be retired. In memory, a retired entry's id is given out again. In the
// file every entry has an id of its own, its stored id. The two are equal until the first retirement.
template <class Id>
class ReusableIds {
public:
    // For a table that starts with this many entries, which are never written or retired.
    explicit ReusableIds(size_t predefined) {
        while (stored_.size() < predefined) stored_.push_back(static_cast<Id>(next_stored_++));
    }

    template <class Entry>
    Id add(std::vector<Entry>& table, Entry entry) {
        if (free_.empty()) {
            free_.push_back(static_cast<Id>(table.size()));
            table.emplace_back();
            stored_.emplace_back();
        }
        const Id id = unwritten_.emplace_back(free_.back());
        free_.pop_back();
        table[index_of(id)] = std::move(entry);
        stored_[index_of(id)] = static_cast<Id>(next_stored_++);
        return id;
    }
    void retire(Id id) { free_.push_back(id); }

    Id stored(Id id) const { return stored_[index_of(id)]; }
    size_t in_use() const { return stored_.size() - free_.size(); }
    // The entries since the last call, in the order of their stored ids.
    std::vector<Id> take_unwritten() { return std::exchange(unwritten_, {}); }

private:
    std::vector<Id> stored_;
    std::vector<Id> free_;
    std::vector<Id> unwritten_;
    size_t next_stored_ = 0;
};

// Adds definitions to a catalog, and interns them: equal definitions get the same id, unless the first has
// been retired.
class CatalogBuilder {
public:
    CatalogBuilder();

    StringId string(std::string_view text);
    // A module is identified by its path and build id, wherever it is loaded.
    ModuleId module(const Module& module);
    FrameId frame(ModuleId module, uint64_t offset);
    StackId stack(StackId caller, FrameId frame);
    ScopeId scope(ScopeId outer, std::string_view kind, std::string_view text);
    HeapId heap(std::string_view name, HeapKind kind);
    SiteId site(const Site& site);

    // Forgets each site with a scope for which `retire_site` returns true, and then the scopes and texts that
    // neither a site nor one of the `open` scopes needs. All entries must have been written. Returns a hash
    // of each text that is retired.
    std::vector<size_t> retire_scopes(std::span<const ScopeId> open,
                                      const std::function<bool(SiteId)>& retire_site);
    // What the file calls a site. Whoever writes one to it must ask.
    SiteId stored(SiteId site) const { return has_retired_ ? site_ids.stored(site) : site; }

    ReusableIds<StringId> string_ids{1};
    ReusableIds<ScopeId> scope_ids{1};
    ReusableIds<SiteId> site_ids{0};

    const Catalog& catalog() const { return catalog_; }
    // Indexed by ModuleId.
    const std::vector<Module>& modules() const { return modules_; }

private:
    StringId intern_string(std::string_view text);

    bool has_retired_ = false;
    Catalog catalog_;
    std::vector<bool> is_lasting_{true};  // by StringId: someone besides a scope may hold the id
    std::vector<Module> modules_{1};
    absl::flat_hash_map<std::string, StringId> strings_;
    absl::flat_hash_map<std::pair<std::string, std::string>, ModuleId> module_ids_;
    absl::flat_hash_map<std::pair<ModuleId, uint64_t>, FrameId> frames_;
    // Most stacks have only one callee and one site. So the first of each is kept in an array by StackId, and
    // only later ones need a hash table.
    struct Firsts {
        StackId callee{};
        std::optional<SiteId> site;
    };
    std::vector<Firsts> firsts_{1};  // by StackId
    absl::flat_hash_map<std::pair<StackId, FrameId>, StackId> later_callees_;
    absl::flat_hash_map<std::tuple<ScopeId, StringId, StringId>, ScopeId> scopes_;
    absl::flat_hash_map<std::pair<StringId, HeapKind>, HeapId> heaps_;
    absl::flat_hash_map<Site, SiteId> later_sites_;
};

}  // namespace memreel::inline model
