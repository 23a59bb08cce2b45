#include "allocators.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace {

constexpr size_t kArenaSize = 16 << 20;
constexpr size_t kCommitStep = 64 << 10;

}  // namespace

FrameArena::FrameArena()
    : base_(
          static_cast<std::byte*>(mmap(nullptr, kArenaSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (base_ == MAP_FAILED) throw std::bad_alloc();
    memreel_reserve(base_, kArenaSize, "frame arena");
    memreel_heap_add_core(heap_, base_, kArenaSize);
}

FrameArena::~FrameArena() {
    memreel_heap_destroy(heap_);
    memreel_release(base_);
    munmap(base_, kArenaSize);
}

void* FrameArena::allocate(size_t size) {
    std::byte* block = base_ + used_;
    used_ += (size + 15) / 16 * 16;
    for (; committed_ < used_; committed_ += kCommitStep) {
        if (used_ > kArenaSize || mprotect(base_ + committed_, kCommitStep, PROT_READ | PROT_WRITE) != 0) {
            throw std::bad_alloc();
        }
        memreel_commit(base_ + committed_, kCommitStep);
    }
    memreel_allocate(heap_, block, size);
    return block;
}

void FrameArena::reset() {
    memreel_heap_reset(heap_);
    used_ = 0;
}

Pool::Pool(const char* name, size_t size)
    : heap_(memreel_heap_create(name)), core_(new std::byte[size]), taken_(size / kUnit) {
    memreel_heap_add_core(heap_, core_.get(), size);
}

Pool::~Pool() { memreel_heap_destroy(heap_); }

void* Pool::allocate(size_t size) {
    const size_t units = units_for(size);
    size_t run = 0;
    for (size_t tried = 0; tried < taken_.size() + units; ++tried) {
        const size_t unit = (next_ + tried) % taken_.size();
        run = taken_[unit] ? 0 : unit == 0 ? 1 : run + 1;
        if (run < units) continue;
        next_ = unit + 1;
        std::fill_n(taken_.begin() + static_cast<ptrdiff_t>(next_ - units), units, true);
        void* block = &core_[(next_ - units) * kUnit];
        memreel_allocate(heap_, block, size);
        return block;
    }
    return nullptr;
}

void Pool::free(void* block, size_t size) {
    memreel_free(heap_, block);
    const ptrdiff_t offset = static_cast<std::byte*>(block) - core_.get();
    std::fill_n(taken_.begin() + offset / static_cast<ptrdiff_t>(kUnit), units_for(size), false);
}
