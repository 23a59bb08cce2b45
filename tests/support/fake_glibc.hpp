#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "collector/old_heap/old_heap.hpp"

namespace memreel::test {

// How a release of glibc lays out its heap.
struct GlibcRelease {
    const char* name;
    uint64_t top_offset;
    uint64_t heap_header_bytes;
    uint64_t cache_chunk_bytes;  // 0 without a tcache
    bool has_safe_linking;

    bool has_fast_bins() const { return top_offset > 8; }
};

inline constexpr std::array<GlibcRelease, 4> kGlibcReleases = {{{"2.17", 88, 32, 0, false},
                                                                {"2.28", 96, 32, 0x250, false},
                                                                {"2.36", 96, 48, 0x290, true},
                                                                {"2.43", 8, 48, 0x300, true}}};

// The memory of a made-up process, with every kind of chunk in two arenas and in mappings.
class FakeGlibc {
public:
    static constexpr uint64_t kBase = 0x7f00'0000'0000;
    static constexpr uint64_t kBytes = 128 << 10;

    explicit FakeGlibc(const GlibcRelease& release) : release_(release) {
        const uint64_t arena = kBase + release.heap_header_bytes;
        at(kBase) = arena;
        at(kBase + 16) = kMappings - kBase;
        next_ = (arena + release.top_offset + 2104 + 15) & -16;
        fill_arena(arena, kMainArena, kMappings - kBase);
        add_cache(arena);
        end_arena(arena, kMappings);

        // The program has called sbrk itself, between two rows of the main arena.
        next_ = kBreak;
        add_block(kMinPageSize - 32);
        add_chunk(16);
        add_chunk(16);
        at(next_ + 24) = 0x51;
        next_ += kMinPageSize;
        fill_arena(kMainArena, arena, kBase + kBytes - kBreak);
        end_arena(kMainArena, kBase + kBytes);

        add_mapped_block(kMappings, 0);
        add_mapped_block(kMappings + 4 * kMinPageSize, kMinPageSize - 16);
        at(kLibcData) = 8 * kMinPageSize;
        std::ranges::sort(blocks_, {}, &Range::begin);
    }

    // Those that the program has not freed.
    const std::vector<Range>& blocks() const { return blocks_; }
    uint64_t& at(uint64_t address) { return words_.at((address - kBase) / sizeof(uint64_t)); }

    collector::OldHeap list() const {
        const std::array mappings = {mapping({kBase, kLibcData}, ""),
                                     mapping({kLibcData, kBreak}, "/libc.so.6"),
                                     mapping({kBreak, kBase + kBytes}, "[heap]")};
        collector::WordReader memory(mappings, [&](uint64_t address, void* out, size_t size) {
            std::memcpy(out, &words_[(address - kBase) / sizeof(uint64_t)], size);
            return size;
        });
        return list_old_heap(memory, {.mappings = mappings,
                                      .libc_data = {{kLibcData, kLibcData + kMinPageSize}},
                                      .thread_pointers = {kThreadPointer},
                                      .libc_storage_bytes = 0x90,
                                      .errno_offset = uint64_t{0} - 0x80});
    }

private:
    static constexpr uint64_t kMappings = kBase + (32 << 10);
    static constexpr uint64_t kLibcData = kBase + (96 << 10);
    static constexpr uint64_t kMainArena = kLibcData + 256;
    static constexpr uint64_t kThreadPointer = kLibcData + 3 * kMinPageSize;
    static constexpr uint64_t kBreak = kBase + (112 << 10);

    static collector::ScannedMapping mapping(Range range, const char* name) {
        return {.range = range, .name = name, .accessible = true, .writable = true, .runs = {range}};
    }

    // Returns the address of its block.
    uint64_t add_chunk(uint64_t size) {
        at(next_ + 8) = size | (std::exchange(follows_free_, false) ? 0 : 1);
        return std::exchange(next_, next_ + size) + 16;
    }
    void add_block(uint64_t size) { blocks_.push_back(Range::sized(add_chunk(size), size - 8)); }

    // Makes a list of two freed blocks, and returns the pointer to it.
    uint64_t add_list(uint64_t header_bytes, uint64_t chunk_bytes = 48) {
        uint64_t first = 0;
        for (int count = 0; count < 2; ++count) {
            const uint64_t block = add_chunk(chunk_bytes);
            at(block) = first ^ (release_.has_safe_linking ? block >> 12 : 0);
            first = block - header_bytes;
            add_block(32);
        }
        return first;
    }

    void fill_arena(uint64_t arena, uint64_t next_arena, uint64_t system_bytes) {
        const uint64_t top = arena + release_.top_offset;
        for (uint64_t bin = top + 16; bin < top + 2048; bin += 16) at(bin) = at(bin + 8) = bin - 16;
        at(top + 2064) = next_arena;
        at(top + 2080) = 1;
        at(top + 2088) = system_bytes;
        add_block(112);
        add_chunk(256);
        at(next_) = 256;
        follows_free_ = true;
        add_block(64);
        if (release_.has_fast_bins()) at(top - 72) = add_list(16);
    }

    void add_cache(uint64_t arena) {
        if (release_.cache_chunk_bytes == 0) return;
        const uint64_t cache = add_chunk(release_.cache_chunk_bytes);
        at(cache + 256) = add_list(0);
        at(kThreadPointer - 0x48) = cache;
        at(kThreadPointer - 0x38) = arena;
        // Stale words at the top of the stack make a cached block look like a cache, and a live one too.
        at(kThreadPointer - 0x200) = at(cache + 264) = add_list(0, 704);
        at(kThreadPointer - 0x1f0) = arena;
        // A thread-local variable of the program points to a block of the same size.
        add_block(release_.cache_chunk_bytes);
        at(kThreadPointer - 8) = at(kThreadPointer - 0x1e8) = blocks_.back().begin;
    }

    void end_arena(uint64_t arena, uint64_t end) {
        at(arena + release_.top_offset) = next_;
        add_chunk(end - next_);
    }

    void add_mapped_block(uint64_t mapping, uint64_t lead) {
        const uint64_t size = 4 * kMinPageSize - (release_.has_fast_bins() ? 0 : 16);
        at(mapping + 8) = size | 2;
        at(mapping + lead) = lead;
        at(mapping + lead + 8) = (size - lead) | 2;
        blocks_.push_back(
            {mapping + lead + 16, mapping + 4 * kMinPageSize - (release_.has_fast_bins() ? 0 : 8)});
    }

    GlibcRelease release_;
    std::vector<uint64_t> words_ = std::vector<uint64_t>(kBytes / sizeof(uint64_t));
    std::vector<Range> blocks_;
    uint64_t next_ = 0;
    bool follows_free_ = false;
};

}  // namespace memreel::test
