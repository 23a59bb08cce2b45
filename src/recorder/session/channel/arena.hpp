#pragma once

#include <array>
#include <span>

#include "recorder/session/mutex.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::recorder {

// Whether recording can go on without a piece of memory, if more slowly.
enum class Demand : bool { kOptional, kRequired };

// Set while mlockall(MCL_FUTURE) may be in force.
inline MEMREEL_HIDDEN constinit std::atomic<bool> new_mappings_are_locked{false};

// Where the pages are whole, they also cease to be resident.
void zero_memory(void* memory, size_t bytes);

// Hands out zeroed memory, and takes it back only all at once. The memory is either private or the next
// part of the file that is shared with the collector. It comes in chunks that grow with the total, so
// that any number of threads use up only a few dozen of the program's mappings. Zeroed is closed.
class Arena {
public:
    struct Piece {
        void* address = nullptr;  // null if there is no memory
        uint64_t offset = 0;      // in the shared file
    };
    using Chunk = std::span<std::byte>;

    // Each chunk is listed in `areas` before it is used.
    void open_private(std::span<ring::Area, ring::kMaxAreas> areas);
    // `mapped` is the start of the file, with Control in its first page. It is never unmapped.
    void open_shared(Chunk mapped, uint64_t usable_bytes);

    // From any thread. A piece of whole pages starts at a page. Optional memory is refused unless it is a
    // small share of the program's limits.
    Piece take(size_t bytes, Demand demand);
    // Maps ahead, so that pieces of this many bytes in all need no further mapping.
    void keep_spare(size_t bytes);

    std::span<const Chunk> chunks() const { return {chunks_.data(), count_.load()}; }
    size_t mapped_bytes() const { return mapped_bytes_; }

    // These close it, and no other thread may be using it.
    void unmap_all();
    void forget();

private:
    struct Room {
        std::byte* address = nullptr;
        uint64_t offset = 0;
        size_t bytes = 0;

        Room without(size_t first) const { return {address + first, offset + first, bytes - first}; }
    };

    Room map_chunk(size_t bytes, Demand demand);
    void* map_next_in_file(size_t bytes) const;

    Mutex mutex_;
    ring::Area* areas_ = nullptr;  // null if it is shared
    Room room_;
    Room end_;  // of the last chunk; `bytes` is how much more may be mapped
    std::atomic<size_t> mapped_bytes_;
    std::atomic<size_t> count_;
    std::array<Chunk, ring::kMaxAreas> chunks_;
};

}  // namespace memreel::recorder
