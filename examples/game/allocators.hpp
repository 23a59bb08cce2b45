#pragma once

// The game's own allocators. They show the few calls that it takes to tell memreel about one.

#include <memreel/memreel.h>

#include <cstddef>
#include <memory>
#include <vector>

// Memory that lasts for one frame. It reserves address space once and commits it as needed.
class FrameArena {
public:
    FrameArena();
    FrameArena(const FrameArena&) = delete;
    FrameArena& operator=(const FrameArena&) = delete;
    ~FrameArena();

    void* allocate(size_t size);
    void reset();

private:
    memreel_heap heap_ = memreel_heap_create("frame");
    std::byte* base_;
    size_t committed_ = 0;
    size_t used_ = 0;
};

// Carves blocks of any size from one large block that comes from malloc. Each search for a gap starts where
// the last one ended.
class Pool {
public:
    Pool(const char* name, size_t size);
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    ~Pool();

    // Returns null if no gap is large enough.
    void* allocate(size_t size);
    void free(void* block, size_t size);

private:
    static constexpr size_t kUnit = 64;
    static size_t units_for(size_t size) { return (size + kUnit - 1) / kUnit; }

    memreel_heap heap_;
    std::unique_ptr<std::byte[]> core_;
    std::vector<bool> taken_;  // whether each kUnit bytes are in use
    size_t next_ = 0;
};
