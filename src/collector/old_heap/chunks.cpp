#include "collector/old_heap/chunks.hpp"

namespace memreel::collector {
namespace {

constexpr uint64_t kPrevInUse = 1;
constexpr uint64_t kIsMmapped = 2;
constexpr uint64_t kChunkFlags = 7;
constexpr uint64_t kMinChunkBytes = 32;

// The chunk that lies `lead` bytes into a mapping. Its prev_size is that distance, perhaps with a flag.
std::optional<MappedChunk> mapped_chunk_with_lead(WordReader& memory, Range pages, uint64_t lead) {
    const uint64_t chunk = pages.begin + lead;
    const uint64_t head = memory.at(chunk + 8);
    const uint64_t size = head & ~kChunkFlags;
    if ((head & kChunkFlags) != kIsMmapped || (memory.at(chunk) & ~uint64_t{1}) != lead ||
        size < kMinChunkBytes || size > pages.end - chunk) {
        return std::nullopt;
    }
    const uint64_t block = chunk + kChunkHeaderBytes;
    if ((chunk + size) % kMinPageSize == 0) return MappedChunk{{block, chunk + size}, chunk + size};
    // From glibc 2.43 the mapping ends with room for a next header, as if the chunk were in a row.
    if ((block + size) % kMinPageSize == 0) return MappedChunk{{block, chunk + size + 8}, block + size};
    return std::nullopt;
}

}  // namespace

ChunkRow walk_chunks(WordReader& memory, Range memory_range, uint64_t top, std::vector<Range>* blocks) {
    ChunkRow row{.end = memory_range.begin};
    uint64_t& chunk = row.end;
    uint64_t head = memory.at(chunk + 8);
    for (; chunk < memory_range.end; ++row.chunks) {
        const uint64_t size = head & ~kChunkFlags;
        if (size < kChunkHeaderBytes || size % 16 != 0 || size > memory_range.end - chunk ||
            (head & kIsMmapped) != 0)
            break;
        if (chunk == top) return {chunk + size, row.chunks, true, true};
        const uint64_t next = chunk + size;
        head = memory.at(next + 8);
        // A fence takes up the last two or three headers of a page.
        if (size < kMinChunkBytes || (size == kMinChunkBytes && head == kPrevInUse)) {
            const uint64_t page_end = (chunk | (kMinPageSize - 1)) + 1;
            if (page_end - chunk > 3 * kChunkHeaderBytes) break;
            return {page_end, row.chunks, true, false};
        }
        if ((head & kPrevInUse) == 0 && memory.at(next) != size) break;
        if ((head & kPrevInUse) != 0 && blocks != nullptr)
            blocks->push_back({chunk + kChunkHeaderBytes, next + 8});
        chunk = next;
    }
    return row;
}

bool may_begin_main_row(WordReader& memory, uint64_t address) {
    const uint64_t head = memory.at(address + 8);
    return head % 16 == kPrevInUse && head > kMinChunkBytes && memory.at(address) == 0;
}

std::optional<MappedChunk> mapped_chunk_at(WordReader& memory, Range pages) {
    if ((memory.at(pages.begin + 8) & kChunkFlags) != kIsMmapped || memory.at(pages.begin) > 1)
        return std::nullopt;
    // memalign puts a second header before the aligned block. The first stays, and realloc does not update
    // it.
    for (uint64_t alignment = kMinChunkBytes; alignment < pages.size(); alignment *= 2) {
        uint64_t lead = alignment - pages.begin % alignment - kChunkHeaderBytes;
        if (lead < kMinChunkBytes) lead += alignment;
        if (lead >= pages.size()) break;
        if (std::optional<MappedChunk> aligned = mapped_chunk_with_lead(memory, pages, lead)) return aligned;
    }
    return mapped_chunk_with_lead(memory, pages, 0);
}

}  // namespace memreel::collector
