#include "collector/old_heap/old_rows.hpp"

#include "base/format.hpp"

namespace memreel::collector {

void write_old_heap(const OldHeap& old, ingest::Ingest& ingest, ingest::LiveHeap& heap, CodeMap& code) {
    CatalogBuilder& definitions = ingest.definitions();
    const auto site_named = [&](std::string_view name) {
        return definitions.site(
            {.heap = heap.id(), .stack = definitions.stack(StackId::kEmpty, code.label(name))});
    };
    const SiteId programs = site_named(kBeforeAttach);
    const SiteId loaders = site_named(kOldLoaderBlocks);
    ingest.at(0, ThreadId::kUnknown);
    uint64_t bytes = 0;
    for (size_t position = 0; position < old.blocks.size(); ++position) {
        const Range& block = old.blocks[position];
        ingest.adopt(heap, block.begin, block.size(), old.is_loaders[position] ? loaders : programs);
        bytes += block.size();
    }
    ingest.note({.kind = NoteKind::kOldBlocks,
                 .heap = heap.id(),
                 .text = fmt::format("{} in {}", format_bytes(bytes), counted(old.blocks.size(), "block"))});
    for (const std::string& caveat : old.caveats) ingest.write_caveat(caveat);
}

}  // namespace memreel::collector
