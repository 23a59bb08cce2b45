#include "collector/old_heap/old_heap.hpp"

#include <algorithm>
#include <variant>

#include "base/format.hpp"
#include "collector/machine.hpp"
#include "collector/old_heap/arenas.hpp"
#include "collector/old_heap/chunks.hpp"
#include "collector/old_heap/loader_blocks.hpp"
#include "collector/proc.hpp"
#include "collector/residency/resident_areas.hpp"
#include "collector/snapshot/mapped_modules.hpp"
#include "collector/snapshot/threads/thread_layout.hpp"

namespace memreel::collector {
namespace {

// The usable size of a `struct tcache_perthread_struct` has gone from 584 bytes to 760.
constexpr Range kThreadCacheSizes{584, 1024};
// libc's thread-local variables `tcache` and `thread_arena` are at most this far apart.
constexpr uint64_t kCacheToArenaBytes = 24;
constexpr uint64_t kMaxArenaBytes = 4096;
constexpr uint64_t kMaxOldGuardBytes = 1 << 20;
constexpr uint64_t kHeapWritableSizeOffset = 24;
// A row of this many sound chunks is no accident.
constexpr uint64_t kConvincingChunks = 64;

// The private anonymous memory that malloc may have mapped. Neighbours are joined, as madvise splits a
// mapping.
std::vector<Range> anonymous_spans(std::span<const ScannedMapping> mappings) {
    std::vector<Range> spans;
    for (const ScannedMapping& mapping : mappings) {
        const bool is_anonymous = mapping.name.empty() || mapping.name.starts_with("[anon:") ||
                                  mapping.name.starts_with("/anon_hugepage");
        if (!is_anonymous || mapping.shared) continue;
        if (spans.empty() || spans.back().end != mapping.range.begin) spans.push_back(mapping.range);
        spans.back().end = mapping.range.end;
    }
    return spans;
}

class OldHeapLister {
public:
    OldHeapLister(WordReader& memory, const OldProcess& process)
        : memory_(memory), process_(process), arenas_(find_arenas(memory, process.libc_data)) {
        if (arenas_.empty()) throw Error("the C library has no arena of a form that memreel knows");
    }

    OldHeap list() && {
        walk_break();
        for (const GlibcArena& arena : std::span(arenas_).subspan(1)) walk_heaps(arena);
        for (const Range& span : anonymous_spans(process_.mappings)) search_pages(span);
        sort_blocks();
        remove_cached_blocks();
        heap_.is_loaders = find_loader_blocks(memory_, process_, heap_.blocks);
        list_own_mappings();
        add_caveats();
        return std::move(heap_);
    }

private:
    const GlibcArena& main_arena() const { return arenas_.front(); }

    ChunkRow walk(Range range, const GlibcArena& arena) {
        const ChunkRow row = walk_chunks(memory_, range, arena.top, &heap_.blocks);
        if (row.end > range.begin)
            malloc_memory_.assign(pages_around({range.begin, row.end}, kMinPageSize), {});
        if (!row.is_whole && !damage_) damage_ = row.end;
        has_main_top_ = has_main_top_ || (row.ends_at_top && &arena == &main_arena());
        return row;
    }

    // Takes the row of the main arena that begins here, if one does. Returns how far nothing else can begin.
    uint64_t try_main_row(Range range) {
        if (!may_begin_main_row(memory_, range.begin)) return range.begin;
        const ChunkRow row = walk_chunks(memory_, range, main_arena().top, nullptr);
        return row.is_whole || row.chunks >= kConvincingChunks ? walk(range, main_arena()).end : range.begin;
    }

    // The main arena grows with sbrk. If the program calls that too, its memory lies between two rows.
    void walk_break() {
        const GlibcArena& arena = main_arena();
        if (arena.system_bytes == 0) return;
        Range rest;
        if (arena.is_contiguous) {
            const uint64_t end = arena.top + (memory_.at(arena.top + 8) & -16);
            const ChunkRow first = walk({(end - arena.system_bytes + 15) & -16, end}, arena);
            if (first.is_whole) rest = {first.end, end};
        } else {
            for (const ScannedMapping& mapping : process_.mappings) {
                if (mapping.name == "[heap]")
                    rest = {rest.empty() ? mapping.range.begin : rest.begin, mapping.range.end};
            }
        }
        while (!has_main_top_ && (rest.begin = memory_.next_populated(rest.begin)) < rest.end)
            rest.begin = std::max(try_main_row(rest), rest.begin + kChunkHeaderBytes);
    }

    void walk_heaps(const GlibcArena& arena) {
        // The chain of heaps ends with the one that holds the arena.
        const bool has_all =
            !arena.heaps.empty() && arena.heaps.back().begin - arena.address < kMaxArenaBytes;
        if (!has_all && !damage_) damage_ = arena.address;
        for (const Range& heap : arena.heaps) {
            if (heap.empty() || malloc_memory_.containing(heap.begin) != nullptr) continue;
            walk(heap, arena);
            heap_.arena_heaps.push_back(heap);
            malloc_memory_.assign(pages_around(heap, kMinPageSize), {});
        }
    }

    // No list has the chunks with a mapping of their own, nor the mappings that the main arena takes when
    // sbrk fails. The kernel joins them with their neighbours, so they may begin on any page.
    void search_pages(Range rest) {
        while ((rest.begin = memory_.next_populated(rest.begin)) < rest.end) {
            uint64_t end = 0;
            if (const auto* heap = malloc_memory_.containing(rest.begin)) {
                end = heap->range.end;
            } else if (const std::optional<MappedChunk> chunk = mapped_chunk_at(memory_, rest)) {
                heap_.blocks.push_back(chunk->block);
                end = chunk->mapping_end;
                mapped_bytes_ += end - rest.begin;
                malloc_memory_.assign({rest.begin, end}, {});
            } else if (!main_arena().is_contiguous) {
                end = try_main_row(rest) & -kMinPageSize;
            }
            rest.begin = std::max(end, rest.begin + kMinPageSize);
        }
    }

    // Blocks overlap only in a damaged heap.
    void sort_blocks() {
        std::ranges::stable_sort(heap_.blocks, {}, &Range::begin);
        uint64_t end = 0;
        std::erase_if(heap_.blocks, [&](const Range& block) {
            if (block.begin < end) return true;
            end = block.end;
            return false;
        });
    }

    size_t block_beginning_at(uint64_t pointer) const {
        const uint64_t address = without_tag(pointer);
        const size_t block = old_block_at(heap_.blocks, address);
        return block != SIZE_MAX && heap_.blocks[block].begin == address ? block : SIZE_MAX;
    }

    // A block's first word leads to the next of its list, or in a fast bin to that one's header. From glibc
    // 2.32 the word is mixed with its own address ("safe linking"), and only one reading gives a block.
    void cache_list(uint64_t first, uint64_t header_bytes) {
        for (size_t block = block_beginning_at(first + header_bytes);
             block != SIZE_MAX && !is_cached_[block];) {
            is_cached_[block] = true;
            const uint64_t address = heap_.blocks[block].begin;
            const uint64_t link = memory_.at(address);
            if (link == 0 || link == address >> 12) return;
            block = block_beginning_at((link ^ address >> 12) + header_bytes);
            if (block == SIZE_MAX) block = block_beginning_at(link + header_bytes);
        }
    }

    // A thread's cache is a block of counts, which are too small to pass for addresses, and of lists.
    // Only libc's own variables are searched for it, as the stack beside them may hold any stale address.
    void cache_lists_of_thread(uint64_t thread_pointer) {
        const uint64_t error_number = thread_pointer + process_.errno_offset;
        const Range storage{error_number - process_.libc_storage_bytes,
                            error_number + process_.libc_storage_bytes};
        memory_.for_each_word(storage, [&](uint64_t variable, uint64_t word) {
            if (std::ranges::count(arenas_, word, &GlibcArena::address) == 0) return;
            memory_.for_each_word(
                {variable - kCacheToArenaBytes, variable + kCacheToArenaBytes + 1},
                [&](uint64_t, uint64_t address) {
                    const size_t cache = block_beginning_at(address);
                    if (cache == SIZE_MAX) return;
                    const Range block = heap_.blocks[cache];
                    if (block.size() < kThreadCacheSizes.begin || block.size() >= kThreadCacheSizes.end)
                        return;
                    caches_.push_back(cache);
                    memory_.for_each_word(lists_of_cache(block),
                                          [&](uint64_t, uint64_t first) { cache_list(first, 0); });
                });
        });
    }

    // The bytes by which the block is larger than the struct hold whatever was there before.
    static Range lists_of_cache(Range block) {
        const uint64_t size = block.size() < 640   ? 576
                              : block.size() < 760 ? 640
                              : block.size() < 792 ? 760
                                                   : block.size();
        return Range::sized(block.begin, size);
    }

    void remove_cached_blocks() {
        is_cached_.resize(heap_.blocks.size());
        for (const GlibcArena& arena : arenas_) {
            for (const uint64_t first : arena.fast_bins) cache_list(first, kChunkHeaderBytes);
        }
        for (const uint64_t thread_pointer : process_.thread_pointers) cache_lists_of_thread(thread_pointer);
        for (const size_t cache : caches_) is_cached_[cache] = true;
        size_t kept = 0;
        for (size_t block = 0; block < is_cached_.size(); ++block) {
            if (!is_cached_[block]) heap_.blocks[kept++] = heap_.blocks[block];
        }
        heap_.blocks.resize(kept);
    }

    // A thread's stack has a guard below it and the thread's record on top, and may adjoin other memory
    // there.
    Range stack_in(const ScannedMapping& mapping, const ScannedMapping* below) const {
        Range stack{mapping.range.begin, mapping.range.begin};
        if (below == nullptr || below->accessible || below->range.end != mapping.range.begin ||
            below->range.size() > kMaxOldGuardBytes) {
            return stack;
        }
        stack.end = mapping.range.end;
        for (const uint64_t pointer : process_.thread_pointers) {
            if (pointer >= stack.begin && pointer < stack.end)
                stack.end = own_pages_around(Range::sized(near_top_of_stack(pointer), 1)).end;
        }
        return stack;
    }

    void list_own_mappings() {
        RangeMap<std::monostate> own;
        const ScannedMapping* below = nullptr;
        for (const ScannedMapping& mapping : process_.mappings) {
            const Range rest{stack_in(mapping, std::exchange(below, &mapping)).end, mapping.range.end};
            if (mapping.name.empty() && mapping.writable && !mapping.shared && !rest.empty())
                own.assign(rest, {});
        }
        for (const auto& taken : malloc_memory_.entries()) own.erase(taken.range);
        // A heap that has shrunk stays writable beyond its end.
        for (const Range& heap : heap_.arena_heaps) {
            const uint64_t begin = heap.begin & -kMinPageSize;
            own.erase(
                Range::sized(begin, std::min(memory_.at(begin + kHeapWritableSizeOffset), kArenaWindow)));
        }
        for (const Range& taken : process_.other_memory) own.erase(own_pages_around(taken));
        for (const auto& mapping : own.entries()) heap_.mappings.push_back(mapping.range);
    }

    // malloc keeps the sum of its mappings in `mp_.mmapped_mem`, somewhere in libc's data.
    bool malloc_agrees_on_mappings() {
        bool agrees = mapped_bytes_ == 0;
        for (const Range& data : process_.libc_data)
            memory_.for_each_word(data,
                                  [&](uint64_t, uint64_t word) { agrees = agrees || word == mapped_bytes_; });
        return agrees;
    }

    void add_caveats() {
        if (!has_main_top_ && main_arena().system_bytes != 0 && !damage_) damage_ = main_arena().top;
        if (damage_) {
            heap_.is_complete = false;
            heap_.caveats.push_back(
                fmt::format("Some blocks from before the attach are missing: malloc's headers make no sense "
                            "at {}, as after "
                            "a buffer overflow.",
                            format_address(*damage_)));
        }
        if (std::ranges::any_of(arenas_, &GlibcArena::is_locked)) {
            heap_.caveats.emplace_back(
                "A thread was inside malloc at the attach, so its block may be missing, or be listed though "
                "it "
                "was being freed.");
        }
        if (!malloc_agrees_on_mappings()) {
            heap_.caveats.push_back(fmt::format(
                "The large blocks from before the attach, {} in all, do not add up to malloc's own count.",
                format_bytes(mapped_bytes_)));
        }
    }

    WordReader& memory_;
    const OldProcess& process_;
    const std::vector<GlibcArena> arenas_;
    OldHeap heap_;
    RangeMap<std::monostate> malloc_memory_;
    std::vector<bool> is_cached_;  // by block
    std::vector<size_t> caches_;   // the blocks that are threads' caches
    uint64_t mapped_bytes_ = 0;
    bool has_main_top_ = false;
    std::optional<uint64_t> damage_;  // the first address at which a row broke off
};

}  // namespace

size_t old_block_at(std::span<const Range> blocks, uint64_t address) {
    const auto block = std::ranges::upper_bound(blocks, address, {}, &Range::end);
    return block != blocks.end() && block->begin <= address ? block - blocks.begin() : SIZE_MAX;
}

OldHeap list_old_heap(WordReader& memory, const OldProcess& process) {
    return OldHeapLister(memory, process).list();
}

OldHeap list_old_heap(const AttachedProcess& attached) {
    const std::vector<ThreadContext>& threads = attached.threads;
    const ProcShortage shortage;
    const ProcessMemory memory(threads.front().id);
    shortage.check();
    OldProcess process{.mappings = memory.mappings(),
                       .other_memory = attached.recorder_areas,
                       .errno_offset = attached.errno_offset};
    for (const MappedModule& module : find_mapped_modules(memory, "")) {
        process.other_memory.push_back(module.extent);
        process.storage_bytes += module.storage.padded_bytes();
        if (is_libc_name(module.file_name())) {
            process.libc_data.insert(process.libc_data.end(), module.data.begin(), module.data.end());
            process.libc_storage_bytes = module.storage.padded_bytes();
        }
        if (is_loader_name(module.file_name())) process.loader_data = module.data;
    }
    for (const ThreadContext& thread : threads) process.thread_pointers.push_back(thread.thread_pointer);
    WordReader words(memory.mappings(), [&](uint64_t address, void* out, size_t size) {
        const size_t read = memory.read(address, out, size);
        // It would pass for zeros, and any part of the list could then be wrong.
        const ScannedMapping* mapping = read == 0 ? memory.mapping_at(address) : nullptr;
        if (mapping != nullptr && mapping->writable && !mapping->shared && memory.is_alive())
            throw Error("its memory at {} cannot be read", format_address(address));
        return read;
    });
    OldHeap heap = list_old_heap(words, process);
    if (!memory.is_alive()) throw Error(kEndedFirst);
    return heap;
}

}  // namespace memreel::collector
