#include "collector/old_heap/old_rows.hpp"

#include "base/format.hpp"

namespace memreel::collector {

void write_old_heap(const OldHeap& old, ingest::Ingest& ingest, ingest::LiveHeap& heap, CodeMap& code) {
    CatalogBuilder& definitions = ingest.definitions();
    const auto site_named = [&](std::string_view name, HeapId of) {
        return definitions.site({.heap = of, .stack = definitions.stack(StackId::kEmpty, code.label(name))});
    };
    const SiteId programs = site_named(kBeforeAttach, heap.id());
    const SiteId loaders = site_named(kOldLoaderBlocks, heap.id());
    ingest.at(0, ThreadId::kUnknown);
    const SiteId mapped = site_named(kBeforeAttach, ingest.address_space());
    for (const Range& mapping : old.mappings) ingest.map(mapping.begin, mapping.size(), mapped);
    uint64_t bytes = 0;
    for (size_t position = 0; position < old.blocks.size(); ++position) {
        const Range& block = old.blocks[position];
        ingest.adopt(heap, block.begin, block.size(), old.is_loaders[position] ? loaders : programs);
        bytes += block.size();
    }
    ingest.note({.kind = NoteKind::kOldBlocks,
                 .heap = heap.id(),
                 .text = fmt::format("{} in {}", format_bytes(bytes), counted(old.blocks.size(), "block"))});
    if (old.caveats.empty()) heap.stop_inheriting();
    for (const std::string& caveat : old.caveats) ingest.write_caveat(caveat);
}

}  // namespace memreel::collector
