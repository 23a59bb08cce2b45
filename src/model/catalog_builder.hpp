#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "model/catalog.hpp"

namespace memreel::inline model {

// Grows a catalog. Equal definitions get the same id.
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

    const Catalog& catalog() const { return catalog_; }
    // Indexed by ModuleId.
    const std::vector<Module>& modules() const { return modules_; }

private:
    Catalog catalog_;
    std::vector<Module> modules_{1};
    absl::flat_hash_map<std::string, StringId> strings_;
    absl::flat_hash_map<std::pair<std::string, std::string>, ModuleId> module_ids_;
    absl::flat_hash_map<std::pair<ModuleId, uint64_t>, FrameId> frames_;
    // Most stacks have one callee and one site, and are found without hashing.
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
