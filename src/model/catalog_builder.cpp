#include "model/catalog_builder.hpp"

#include <algorithm>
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

StringId CatalogBuilder::intern_string(std::string_view text, Tenure tenure) {
    const auto [found, added] = strings_.try_emplace(absl::string_view(text.data(), text.size()));
    if (added) {
        found->second = string_ids.add(catalog_.strings, std::string(text));
        tenures_.resize(catalog_.strings.size());
    }
    Tenure& known = tenures_[index_of(found->second)];
    known = added ? tenure : std::max(known, tenure);
    return found->second;
}

StringId CatalogBuilder::string(std::string_view text) { return intern_string(text, Tenure::kLasting); }

StringId CatalogBuilder::passing_string(std::string_view text) {
    return intern_string(text, Tenure::kPassing);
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
        found = firsts_[index_of(caller)].callee = stack_ids.add(catalog_.stacks, StackNode{caller, frame});
    } else if (catalog_[found].frame != frame) {
        const auto [later, added] = later_callees_.try_emplace(std::pair(caller, frame));
        if (added) later->second = stack_ids.add(catalog_.stacks, StackNode{caller, frame});
        found = later->second;
    }
    firsts_.resize(catalog_.stacks.size());
    return found;
}

ScopeId CatalogBuilder::scope(ScopeId outer, std::string_view kind, std::string_view text) {
    const StringId kind_id = passing_string(kind);
    const StringId text_id = intern_string(text, Tenure::kScopeText);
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
    std::vector<bool> keeps_string(tenures_.size());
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
        const size_t index = index_of(entry.second);
        if (keeps_string[index] || tenures_[index] != Tenure::kScopeText) return false;
        hashes.push_back(std::hash<std::string>{}(entry.first));
        return string_ids.retire(entry.second), true;
    });
    return hashes;
}

void CatalogBuilder::retire_unused(DefinitionSet& used) {
    has_retired_ = is_written_;
    close_over_references(used);
    string_ids.keep_only(used.strings);
    stack_ids.keep_only(used.stacks);
    scope_ids.keep_only(used.scopes);
    site_ids.keep_only(used.sites);
    index_again(used);
}

void CatalogBuilder::close_over_references(DefinitionSet& used) const {
    for (size_t index = 0; index < used.sites.size(); ++index) {
        if (!used.sites[index]) continue;
        const Site& site = catalog_.sites[index];
        used.add(site.stack);
        used.add(site.scope);
        used.add(site.thread_name);
        used.add(site.class_name);
    }
    // A walk outward may stop at an entry that is in the set, as that gets a walk of its own.
    const auto add_outer = [](std::vector<bool>& flags, auto outer_of) {
        flags[0] = true;
        for (size_t index = 1; index < flags.size(); ++index) {
            if (!flags[index]) continue;
            for (size_t outer = outer_of(index); !flags[outer]; outer = outer_of(outer)) flags[outer] = true;
        }
    };
    add_outer(used.stacks, [&](size_t stack) { return index_of(catalog_.stacks[stack].caller); });
    add_outer(used.scopes, [&](size_t scope) { return index_of(catalog_.scopes[scope].outer); });
    for (size_t index = 0; index < used.scopes.size(); ++index) {
        if (!used.scopes[index]) continue;
        used.add(catalog_.scopes[index].kind);
        used.add(catalog_.scopes[index].text);
    }
    for (size_t index = 0; index < tenures_.size(); ++index) {
        if (tenures_[index] == Tenure::kLasting) used.strings[index] = true;
    }
}

void CatalogBuilder::index_again(const DefinitionSet& used) {
    absl::erase_if(strings_, [&](const auto& entry) { return !used.strings[index_of(entry.second)]; });
    absl::erase_if(scopes_, [&](const auto& entry) { return !used.scopes[index_of(entry.second)]; });
    std::ranges::fill(firsts_, Firsts{});
    later_callees_.clear();
    later_sites_.clear();
    for (size_t index = 1; index < used.stacks.size(); ++index) {
        if (!used.stacks[index]) continue;
        const auto [caller, frame] = catalog_.stacks[index];
        StackId& first = firsts_[index_of(caller)].callee;
        (first == StackId::kEmpty ? first : later_callees_[{caller, frame}]) = static_cast<StackId>(index);
    }
    for (size_t index = 0; index < used.sites.size(); ++index) {
        if (!used.sites[index]) continue;
        const Site& site = catalog_.sites[index];
        std::optional<SiteId>& first = firsts_[index_of(site.stack)].site;
        if (site.scope == ScopeId::kNone && !first) {
            first = static_cast<SiteId>(index);
        } else {
            later_sites_[site] = static_cast<SiteId>(index);
        }
    }
}

void CatalogBuilder::discard_unwritten() {
    is_written_ = false;
    string_ids.take_unwritten();
    stack_ids.take_unwritten();
    scope_ids.take_unwritten();
    site_ids.take_unwritten();
}

}  // namespace memreel::inline model
