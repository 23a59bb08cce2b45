#include "model/catalog_builder.hpp"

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

StringId CatalogBuilder::string(std::string_view text) {
    return intern(strings_, absl::string_view(text.data(), text.size()), catalog_.strings, text);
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
    const StringId text_id = string(text);
    return intern(scopes_, std::tuple(outer, kind_id, text_id), catalog_.scopes, outer, kind_id, text_id);
}

HeapId CatalogBuilder::heap(std::string_view name, HeapKind kind) {
    const StringId name_id = string(name);
    return intern(heaps_, std::pair(name_id, kind), catalog_.heaps, name_id, kind);
}

SiteId CatalogBuilder::site(const Site& site) {
    std::optional<SiteId>& first = firsts_[index_of(site.stack)].site;
    if (!first) {
        first = static_cast<SiteId>(catalog_.sites.size());
        catalog_.sites.push_back(site);
    }
    return catalog_[*first] == site ? *first : intern(later_sites_, site, catalog_.sites, site);
}

}  // namespace memreel::inline model
