#include "collector/snapshot/inherited_heap.hpp"

#include <ranges>

namespace memreel::collector {

InheritedHeap::InheritedHeap(HeapLayout layout, const CatalogBuilder& definitions)
    : layout_(std::move(layout)), modules_(definitions.modules()) {
    const Catalog& catalog = definitions.catalog();
    absl::flat_hash_map<StackId, StackId> copied_stacks{{StackId::kEmpty, StackId::kEmpty}};
    const auto copy_stack = [&](StackId stack) {
        std::vector<StackId> missing;
        for (StackId node = stack; !copied_stacks.contains(node); node = catalog[node].caller)
            missing.push_back(node);
        for (const StackId node : std::views::reverse(missing)) {
            // Generated code has names only in the parent's trace, so its frames are passed over.
            const Frame& frame = catalog[catalog[node].frame];
            StackId copy = copied_stacks[catalog[node].caller];
            const Module& module = modules_[index_of(frame.module)];
            if (frame.module != ModuleId::kNone &&
                (module.kind == ModuleKind::kElf || labels_old_blocks(module.path))) {
                stacks_.emplace_back(copy, frame);
                copy = static_cast<StackId>(stacks_.size() - 1);
            }
            copied_stacks[node] = copy;
        }
        return copied_stacks[stack];
    };
    std::vector<std::optional<SiteId>> copied_sites(catalog.sites.size());
    for (SiteId& id : layout_.sites) {
        std::optional<SiteId>& copy = copied_sites[index_of(id)];
        if (!copy) {
            const Site& site = catalog[id];
            copy = static_cast<SiteId>(sites_.size());
            sites_.push_back({catalog.name_of(site.heap), catalog[site.heap].kind, copy_stack(site.stack),
                              catalog[site.thread_name]});
        }
        id = *copy;
    }
}

std::vector<SiteId> InheritedHeap::define_sites(CatalogBuilder& definitions, CodeMap& code) const {
    std::vector<ModuleId> modules(modules_.size());
    std::vector<StackId> stacks{StackId::kEmpty};
    for (const auto& [caller, frame] : std::span(stacks_).subspan(1)) {
        if (const Module& own = modules_[index_of(frame.module)]; labels_old_blocks(own.path)) {
            stacks.push_back(definitions.stack(stacks[index_of(caller)], code.label(own.path)));
            continue;
        }
        ModuleId& module = modules[index_of(frame.module)];
        if (module == ModuleId::kNone) module = code.define(modules_[index_of(frame.module)]);
        stacks.push_back(
            definitions.stack(stacks[index_of(caller)], definitions.frame(module, frame.offset)));
    }
    std::vector<SiteId> sites;
    sites.reserve(sites_.size());
    for (const InheritedSite& site : sites_) {
        sites.push_back(definitions.site({.heap = definitions.heap(site.heap, site.kind),
                                          .stack = stacks[index_of(site.stack)],
                                          .thread_name = definitions.string(site.thread_name)}));
    }
    return sites;
}

void InheritedHeap::add_to(HeapLayout& layout, std::span<const SiteId> sites, ingest::Ingest& child) const {
    const Catalog& catalog = child.definitions().catalog();
    for (size_t block = 0; block < layout_.sites.size(); ++block) {
        const SiteId site = sites[index_of(layout_.sites[block])];
        if (!child.has_ended_inherited(catalog[site].heap, layout_.addresses[block]))
            layout.add({.address = layout_.addresses[block], .size = layout_.sizes[block], .site = site});
    }
    layout.cores.insert(layout.cores.end(), layout_.cores.begin(), layout_.cores.end());
    layout.mappings.insert(layout.mappings.end(), layout_.mappings.begin(), layout_.mappings.end());
}

}  // namespace memreel::collector
