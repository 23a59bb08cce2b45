#include "recorder/unwind/stack_memory.hpp"

#include <algorithm>

namespace memreel::recorder {
namespace {

// A stack pointer this far below the known part of the own stack is a fiber's, without any probing.
constexpr uint64_t kMaxStackGrowth = 256 << 20;

}  // namespace

void StackMemory::begin_elsewhere(uint64_t address) {
    if (own_.count == 0) {
        const StackBounds bounds = access_.own_stack();
        own_ = {(bounds.top - 1) & -kPage, kPage / 8};
        floor_ = bounds.floor;
    }
    const uint64_t page = address & -kPage;
    if (own_.contains(page) || (address >= floor_ && probe(page))) {
        window_ = own_;
    } else {
        window_ = {page, kPage / 8};
        place_ = Place::kFiber;
    }
}

// Decides whether the page of a stack pointer is a deeper part of the thread's own stack, and if so adds all
// from there up to own_. It is if every page between the two is readable, for a stack has no holes, and
// between it and any other lies one: the gap that the kernel keeps below the first thread's stack, which has
// no fixed floor, or a guard page that the program has put between fibers that it carved from a local array.
//
// The probes go upward, since to touch the page just below the first thread's stack would make that grow. A
// hole becomes the new floor, so no page is probed twice.
bool StackMemory::probe(uint64_t page) {
    if (page > own_.begin || own_.begin - page > kMaxStackGrowth) return false;
    for (uint64_t above = page + kPage; above < own_.begin; above += kPage) {
        if (access_.is_readable(above)) continue;
        floor_ = above + kPage;
        return false;
    }
    own_ = {page, (own_.end() - page) / 8};
    return true;
}

void StackMemory::extend_window(uint64_t end) {
    const uint64_t page_end = (end + kPage - 1) & -kPage;
    window_.count = (std::max(window_.end(), page_end) - window_.begin) / 8;
}

bool StackMemory::read(uint64_t address, uint64_t& value) {
    if (read_in_window(address, value)) return true;
    if (own_.contains(address)) {
        // A fiber's frames can lead back to the thread that runs it.
        window_ = own_;
        if (place_ == Place::kFiber) place_ = Place::kOwnStack;
    } else {
        place_ = Place::kStrayed;
    }
    return peek(address, value);
}

bool StackMemory::peek(uint64_t address, uint64_t& value) {
    if (read_in_window(address, value)) return true;
    const uint64_t from = address & -sizeof copy_;
    if (address % 8 != 0 || from == 0) return false;
    if (from != copied_from_) copied_from_ = access_.copy(copy_.data(), from, sizeof copy_) ? from : 0;
    if (from != copied_from_) return false;
    value = copy_[(address - from) / 8];
    return true;
}

}  // namespace memreel::recorder
