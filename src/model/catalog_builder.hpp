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
    explicit ReusableIds(size_t predefined) : predefined_(predefined) {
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

    // Retires every other entry. `used` has a place for each.
    void keep_only(const std::vector<bool>& used) {
        free_.clear();
        for (size_t index = used.size(); index-- > predefined_;) {
            if (!used[index]) free_.push_back(static_cast<Id>(index));
        }
    }
    Id stored(Id id) const { return stored_[index_of(id)]; }
    size_t in_use() const { return stored_.size() - free_.size(); }
    // The entries since the last call, in the order of their stored ids.
    std::vector<Id> take_unwritten() { return std::exchange(unwritten_, {}); }

private:
    size_t predefined_;
    std::vector<Id> stored_;
    std::vector<Id> free_;
    std::vector<Id> unwritten_;
    size_t next_stored_ = 0;
};

// Some of the entries of a catalog, as a flag for each id.
struct DefinitionSet {
    explicit DefinitionSet(const Catalog& catalog)
        : strings(catalog.strings.size()),
          stacks(catalog.stacks.size()),
          scopes(catalog.scopes.size()),
          sites(catalog.sites.size()) {}

    void add(StringId id) { strings[index_of(id)] = true; }
    void add(StackId id) { stacks[index_of(id)] = true; }
    void add(ScopeId id) { scopes[index_of(id)] = true; }
    void add(SiteId id) { sites[index_of(id)] = true; }

    std::vector<bool> strings, stacks, scopes, sites;
};

// Adds definitions to a catalog, and interns them: equal definitions get the same id, unless the first has
// been retired.
class CatalogBuilder {
public:
    CatalogBuilder();

    StringId string(std::string_view text);
    // A string that retire_unused() forgets once nothing uses it, such as the name of a thread.
    StringId passing_string(std::string_view text);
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
    // Adds to `used` all that its entries refer to, and forgets every other string, stack, scope and site.
    // All entries must have been written.
    void retire_unused(DefinitionSet& used);
    // For a catalog that is not written to a file as it is. Its stored ids are then the ids themselves.
    void discard_unwritten();

    // What the file calls a site or a stack. Whoever writes one to it must ask.
    bool has_other_stored_ids() const { return has_retired_; }
    SiteId stored(SiteId site) const { return has_retired_ ? site_ids.stored(site) : site; }
    StackId stored(StackId stack) const { return has_retired_ ? stack_ids.stored(stack) : stack; }

    ReusableIds<StringId> string_ids{1};
    ReusableIds<StackId> stack_ids{1};
    ReusableIds<ScopeId> scope_ids{1};
    ReusableIds<SiteId> site_ids{0};

    const Catalog& catalog() const { return catalog_; }
    // Indexed by ModuleId.
    const std::vector<Module>& modules() const { return modules_; }

private:
    // Which retirements a string survives: none, that of scopes, or all.
    enum class Tenure : uint8_t { kScopeText, kPassing, kLasting };

    StringId intern_string(std::string_view text, Tenure tenure);
    void close_over_references(DefinitionSet& used) const;
    void index_again(const DefinitionSet& used);

    bool has_retired_ = false;
    bool is_written_ = true;
    Catalog catalog_;
    std::vector<Tenure> tenures_{Tenure::kLasting};  // by StringId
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
