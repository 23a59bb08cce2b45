// Estimates how much memory an Ingest holds, so that `listen` can keep each client within --max-memory.

#include "ingest/ingest.hpp"
#include "ingest/table/live_table.hpp"

namespace memreel::ingest {
namespace {

// Each figure includes the unused room of the vectors, trees and hash tables that hold the item.
constexpr uint64_t kBytesPerBlock = 24;
constexpr uint64_t kBytesPerRange = 128;
constexpr uint64_t kBytesPerStack = 48;
constexpr uint64_t kBytesPerFrame = 80;
constexpr uint64_t kBytesPerDefinition = 192;

}  // namespace

uint64_t Ingest::memory_bytes() {
    const Catalog& catalog = definitions().catalog();
    const std::vector<Module>& modules = definitions().modules();
    // Every text is held twice: in a table, and in that table's index.
    while (strings_measured_ < catalog.strings.size())
        string_bytes_ += 2 * catalog.strings[strings_measured_++].size();
    while (modules_measured_ < modules.size()) string_bytes_ += 2 * modules[modules_measured_++].path.size();

    const uint64_t others = catalog.strings.size() + catalog.scopes.size() + catalog.heaps.size() +
                            catalog.sites.size() + modules.size();
    uint64_t bytes = string_bytes_ + catalog.frames.size() * kBytesPerFrame +
                     catalog.stacks.size() * kBytesPerStack + others * kBytesPerDefinition +
                     live_blocks() * kBytesPerBlock +
                     (mappings_.size() + reservations_.size()) * kBytesPerRange;
    bytes += table_->base_bytes();
    for (const auto& [instance, heap] : heaps_) bytes += sizeof heap + heap.core_.size() * kBytesPerRange;
    return bytes;
}

}  // namespace memreel::ingest
