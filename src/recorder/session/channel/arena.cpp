#include "recorder/session/channel/arena.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <memory>

namespace memreel::recorder {
namespace {

// Two cache lines, which the processor fetches together: threads share none.
constexpr size_t kAlignment = 128;
constexpr size_t kMinChunkBytes = 128 << 10;
constexpr size_t kShareOfLimit = 32;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) & -unit; }

bool is_small_share_of_limits(size_t bytes) {
    return std::ranges::all_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [&](int resource) {
        rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
        system_call(SYS_prlimit64, 0, resource, nullptr, &limit);
        return bytes <= limit.rlim_cur / kShareOfLimit;
    });
}

}  // namespace

void zero_memory(void* memory, size_t bytes) {
    if (bytes % ring::page_bytes() != 0 || system_call(SYS_madvise, memory, bytes, MADV_DONTNEED) != 0)
        std::memset(memory, 0, bytes);
}

void Arena::open_private(std::span<ring::Area, ring::kMaxAreas> areas) {
    areas_ = areas.data();
    end_.bytes = SIZE_MAX;
}

void Arena::open_shared(Chunk mapped, uint64_t usable_bytes) {
    const size_t ready = std::min(mapped.size(), usable_bytes);
    room_ = Room{mapped.data(), 0, ready}.without(ring::page_bytes());
    end_ = {mapped.data() + ready, ready, usable_bytes - ready};
}

Arena::Piece Arena::take(size_t bytes, Demand demand) {
    bytes = round_up(bytes, kAlignment);
    const MutexLock lock(mutex_);
    const size_t padding = bytes % ring::page_bytes() == 0 ? -room_.offset % ring::page_bytes() : 0;
    if (padding + bytes <= room_.bytes) {
        room_ = room_.without(padding);
    } else {
        const Room chunk = map_chunk(bytes, demand);
        if (chunk.address == nullptr) return {};
        // A large piece may leave less of its chunk than the chunk before has left.
        if (chunk.bytes - bytes < room_.bytes) return {chunk.address, chunk.offset};
        room_ = chunk;
    }
    const Piece piece{room_.address, room_.offset};
    room_ = room_.without(bytes);
    return piece;
}

void Arena::keep_spare(size_t bytes) {
    const MutexLock lock(mutex_);
    if (bytes <= room_.bytes) return;
    if (const Room chunk = map_chunk(bytes, Demand::kOptional); chunk.address != nullptr) room_ = chunk;
}

Arena::Room Arena::map_chunk(size_t bytes, Demand demand) {
    const size_t least = ring::round_up_to_page(bytes);
    // Half of a file that a limit keeps small is saved for the threads to come.
    const size_t most = demand == Demand::kRequired ? end_.bytes : end_.bytes / 2;
    if (least > most || count_ == chunks_.size()) return {};
    const size_t usual = ring::round_up_to_page(std::max(kMinChunkBytes, mapped_bytes_ / 4));
    const size_t size = std::max(least, std::min(usual, ring::round_down_to_page(most)));
    if (demand == Demand::kOptional && !is_small_share_of_limits(mapped_bytes_ + size)) return {};
    auto* address = static_cast<std::byte*>(areas_ != nullptr ? map_private(size) : map_next_in_file(size));
    if (address == nullptr) return {};
    // Or it would count against the program's limit on locked memory.
    if (new_mappings_are_locked) system_call(SYS_munlock, address, size);
    if (areas_ != nullptr) areas_[count_].assign(address, size);
    // Counted last, as a child that is forked at any moment goes through the list.
    chunks_[count_] = {address, size};
    ++count_;
    mapped_bytes_ += size;
    const Room chunk{address, end_.offset, size};
    end_ = {address + size, end_.offset + size, end_.bytes - size};
    return chunk;
}

// The descriptor is closed. But with an old size of 0, mremap maps the same file again from a page that is
// mapped, and as far as it is asked to.
void* Arena::map_next_in_file(size_t bytes) const {
    const size_t page = ring::page_bytes();
    void* both =
        mapped_or_null(system_call(SYS_mremap, end_.address - page, 0, page + bytes, MREMAP_MAYMOVE));
    if (both == nullptr) return nullptr;
    unmap(both, page);
    void* chunk = static_cast<std::byte*>(both) + page;
    system_call(SYS_madvise, chunk, bytes, MADV_DONTFORK);
    system_call(SYS_madvise, chunk, bytes, MADV_DONTDUMP);
    return chunk;
}

void Arena::unmap_all() {
    // Closed first, so that a child that is forked meanwhile does not unmap these addresses again.
    const size_t count = count_.exchange(0);
    for (const Chunk chunk : std::span(chunks_).first(count)) unmap(chunk.data(), chunk.size());
    forget();
}

void Arena::forget() { std::construct_at(this); }

}  // namespace memreel::recorder
