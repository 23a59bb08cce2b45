#include "collector/old_heap/loader_blocks.hpp"

#include <absl/container/flat_hash_set.h>

#include "collector/machine.hpp"
#include "collector/snapshot/threads/thread_layout.hpp"

namespace memreel::collector {
namespace {

// The offsets of `l_next` and `l_real` in a `struct link_map`, and less than its size in any release.
constexpr uint64_t kNextMapOffset = 24;
constexpr uint64_t kRealMapOffset = 40;
constexpr uint64_t kLinkMapBytes = 1100;
// The loader aligns some of its blocks, and points to a thread's table of storage behind its first entry.
constexpr uint64_t kMaxLoaderOffset = 128;
constexpr uint64_t kStorageEntryBytes = 16;
constexpr uint64_t kMaxStorageEntries = 4096;
constexpr uint64_t kUsualStackBytes = 8 << 20;

// Only what the loader's own records point to counts. Going further would follow the stale pointers that any
// block may have in bytes that were never written.
class LoaderBlockFinder {
public:
    LoaderBlockFinder(WordReader& memory, std::span<const Range> blocks)
        : memory_(memory), blocks_(blocks), found_(blocks.size()) {}

    void add_variables(Range data) {
        memory_.for_each_word(data, [&](uint64_t, uint64_t word) {
            add(word, kMaxLoaderOffset);
            add_link_maps(word);
        });
    }

    // The table (dtv) has a length, a version, and then the address of each library's thread-local variables.
    void add_thread(uint64_t thread_pointer) {
        const uint64_t table = table_of(thread_pointer);
        if (table == 0 || !seen_.insert(table).second) return;
        add(table, kStorageEntryBytes);
        const uint64_t entries =
            std::min<uint64_t>(memory_.at(table - kStorageEntryBytes), kMaxStorageEntries);
        memory_.for_each_word(Range::sized(table + kStorageEntryBytes, entries * kStorageEntryBytes),
                              [&](uint64_t, uint64_t word) { add(word, 0); });
    }

    // glibc keeps the stack of a thread that has ended, and its table with it.
    void add_ended_thread(Range stack, uint64_t storage_bytes) {
        const Range candidates = thread_pointers_below(stack.end, storage_bytes).clipped_to(stack);
        memory_.for_each_word(candidates, [&](uint64_t address, uint64_t) {
            if (begins_block(table_of(address) - kStorageEntryBytes) &&
                may_be_thread_pointer(memory_, address))
                add_thread(address);
        });
    }

    std::vector<bool> take() { return std::move(found_); }

private:
    uint64_t table_of(uint64_t thread_pointer) {
        return without_tag(memory_.at(storage_table_pointer(thread_pointer)));
    }

    bool begins_block(uint64_t address) const {
        const size_t block = old_block_at(blocks_, address);
        return block != SIZE_MAX && blocks_[block].begin == address;
    }

    void add(uint64_t pointer, uint64_t max_offset) {
        const uint64_t address = without_tag(pointer);
        const size_t block = old_block_at(blocks_, address);
        if (block != SIZE_MAX && address - blocks_[block].begin <= max_offset) found_[block] = true;
    }

    void add_link_maps(uint64_t map) {
        for (; map != 0 && memory_.at(map + kRealMapOffset) == map && seen_.insert(map).second;
             map = memory_.at(map + kNextMapOffset)) {
            memory_.for_each_word(Range::sized(without_tag(map), kLinkMapBytes),
                                  [&](uint64_t, uint64_t word) { add(word, 0); });
        }
    }

    WordReader& memory_;
    std::span<const Range> blocks_;
    std::vector<bool> found_;
    absl::flat_hash_set<uint64_t> seen_;
};

}  // namespace

std::vector<bool> find_loader_blocks(WordReader& memory, const OldProcess& process,
                                     std::span<const Range> blocks) {
    LoaderBlockFinder finder(memory, blocks);
    for (const Range& data : process.loader_data) finder.add_variables(data);
    for (const uint64_t thread_pointer : process.thread_pointers) finder.add_thread(thread_pointer);
    const ScannedMapping* below = nullptr;
    for (const ScannedMapping& mapping : process.mappings) {
        const bool has_guard =
            below != nullptr && !below->accessible && below->range.end == mapping.range.begin;
        if (has_guard && !mapping.is_file()) {
            finder.add_ended_thread(mapping.range, process.storage_bytes);
            // Before Linux 6.7, a stack merges with any mapping above it.
            if (mapping.range.size() > kUsualStackBytes)
                finder.add_ended_thread(Range::sized(mapping.range.begin, kUsualStackBytes),
                                        process.storage_bytes);
        }
        below = &mapping;
    }
    return finder.take();
}

}  // namespace memreel::collector
