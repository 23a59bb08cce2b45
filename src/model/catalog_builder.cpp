#include "model/catalog_builder.hpp"

#include <functional>

namespace memreel::inline model {
namespace {

template <class Map, class Key, class Entry, class... Fields>
auto intern(Map& ids, const Key& key, std::vector<Entry>& table, const Fields&... fields) {
    const auto [found, added] = ids.try_emplace(key, static_cast<typename Map::mapped_type>(table.size()));
    if (added) table.push_back(Entry{fields...});
    return found->second;
}

}  // namespace

CatalogBuilder::CatalogBuilder() { strings_.emplace("", StringId::kEmpty); }

StringId CatalogBuilder::intern_string(std::string_view text) {
    const auto [found, added] = strings_.try_emplace(absl::string_view(text.data(), text.size()));
    if (added) {
        found->second = string_ids.add(catalog_.strings, std::string(text));
        is_lasting_.resize(catalog_.strings.size());
    }
    return found->second;
}

StringId CatalogBuilder::string(std::string_view text) {
    const StringId id = intern_string(text);
    is_lasting_[index_of(id)] = true;
    return id;
}

ModuleId CatalogBuilder::module(const Module& module) {
    return intern(module_ids_, std::pair(module.path, module.build_id), modules_, module);
}

FrameId CatalogBuilder::frame(ModuleId module, uint64_t offset) {
    return intern(frames_, std::pair(module, offset), catalog_.frames, module, offset);
}

StackId CatalogBuilder::stack(StackId caller, FrameId frame) {
    StackId found = firsts_[index_of(caller)].callee;
    if (found == StackId::kEmpty) {
        found = firsts_[index_of(caller)].callee = static_cast<StackId>(catalog_.stacks.size());
        catalog_.stacks.push_back({caller, frame});
    } else if (catalog_[found].frame != frame) {
        found = intern(later_callees_, std::pair(caller, frame), catalog_.stacks, caller, frame);
    }
    firsts_.resize(catalog_.stacks.size());
    return found;
}

ScopeId CatalogBuilder::scope(ScopeId outer, std::string_view kind, std::string_view text) {
    const StringId kind_id = string(kind);
    const StringId text_id = intern_string(text);
    const auto [found, added] = scopes_.try_emplace(std::tuple(outer, kind_id, text_id));
    if (added) found->second = scope_ids.add(catalog_.scopes, ScopeNode{outer, kind_id, text_id});
    return found->second;
}

HeapId CatalogBuilder::heap(std::string_view name, HeapKind kind) {
    const StringId name_id = string(name);
    return intern(heaps_, std::pair(name_id, kind), catalog_.heaps, name_id, kind);
}

SiteId CatalogBuilder::site(const Site& site) {
    std::optional<SiteId>& first = firsts_[index_of(site.stack)].site;
    // Sites with a scope are all kept in the map, where retire_scopes() finds them.
    if (site.scope == ScopeId::kNone && !first) first = site_ids.add(catalog_.sites, site);
    if (first && catalog_[*first] == site) return *first;
    const auto [found, added] = later_sites_.try_emplace(site);
    if (added) found->second = site_ids.add(catalog_.sites, site);
    return found->second;
}

std::vector<size_t> CatalogBuilder::retire_scopes(std::span<const ScopeId> open,
                                                  const std::function<bool(SiteId)>& retire_site) {
    has_retired_ = true;
    std::vector<bool> keeps_scope(catalog_.scopes.size());
    std::vector<bool> keeps_string = is_lasting_;
    const auto keep = [&](ScopeId scope) {
        for (; !keeps_scope[index_of(scope)]; scope = catalog_[scope].outer) {
            keeps_scope[index_of(scope)] = true;
            keeps_string[index_of(catalog_[scope].text)] = true;
        }
    };
    for (const ScopeId scope : open) keep(scope);
    absl::erase_if(later_sites_, [&](const auto& entry) {
        const auto& [site, id] = entry;
        if (site.scope == ScopeId::kNone || !retire_site(id)) return keep(site.scope), false;
        return site_ids.retire(id), true;
    });
    absl::erase_if(scopes_, [&](const auto& entry) {
        if (keeps_scope[index_of(entry.second)]) return false;
        return scope_ids.retire(entry.second), true;
    });
    std::vector<size_t> hashes;
    absl::erase_if(strings_, [&](const auto& entry) {
        if (keeps_string[index_of(entry.second)]) return false;
        hashes.push_back(std::hash<std::string>{}(entry.first));
        return string_ids.retire(entry.second), true;
    });
    return hashes;
}

}  // namespace memreel::inline model
