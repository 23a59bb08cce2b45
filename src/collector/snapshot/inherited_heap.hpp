#pragma once

#include "collector/code/code_map.hpp"
#include "collector/snapshot/heap_layout.hpp"

namespace memreel::collector {

// The blocks, cores and mappings that a process had when it forked. They are in no row of the child's trace,
// but the child's snapshots must have them. It refers to nothing of the parent's, and never changes.
class InheritedHeap {
public:
    InheritedHeap(HeapLayout layout, const CatalogBuilder& definitions);

    // Defines the blocks' sites in a child's trace. Returns their ids there, for add_to().
    std::vector<SiteId> define_sites(CatalogBuilder& definitions, CodeMap& code) const;
    // Adds all that the child has not freed since.
    void add_to(HeapLayout& layout, std::span<const SiteId> sites, ingest::Ingest& child) const;

private:
    struct InheritedSite {
        std::string heap;
        HeapKind kind{};
        StackId stack{};
        std::string thread_name;
    };

    HeapLayout layout_;  // its sites are positions in `sites_`
    std::vector<InheritedSite> sites_;
    // The stacks of those sites. A caller comes before its callees.
    std::vector<std::pair<StackId, Frame>> stacks_{1};
    std::vector<Module> modules_;
};

}  // namespace memreel::collector
