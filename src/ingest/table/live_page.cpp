#include "ingest/table/live_page.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace memreel::ingest {

constinit LivePage LivePage::no_page;

size_t LivePage::count() const {
    size_t blocks = 0;
    // Without the processor's instruction, which the oldest lack, each of these is a call.
    for (const uint64_t word : occupied_) blocks += word != 0 ? std::popcount(word) : 0;
    return blocks;
}

// The page must be full.
LivePage* LivePage::with_capacity(LivePage* page, size_t capacity) {
    const bool is_new = page == none();
    void* memory = std::realloc(is_new ? nullptr : page, sizeof(LivePage) + capacity * sizeof(Entry));
    if (memory == nullptr) throw std::bad_alloc();
    LivePage* result = is_new ? new (memory) LivePage : static_cast<LivePage*>(memory);
    for (; result->capacity_ < capacity; ++result->capacity_)
        result->entries()[result->capacity_].size = result->capacity_ + 1;
    return result;
}

LivePage* LivePage::grown(LivePage* page, size_t likely_blocks) {
    const size_t old = page->capacity_;
    const size_t wanted = std::max({old + std::min<size_t>(old + 2, 32), likely_blocks, kMinEntries});
    return with_capacity(page, std::min(wanted, kPositions));
}

LivePage* LivePage::shrunk(LivePage* page) {
    const size_t blocks = page->count();
    if (blocks != 0 && page->capacity_ <= 4 * std::max(blocks, kMinEntries)) return page;
    LivePage* result = blocks != 0 ? grown(none(), 2 * blocks) : none();
    page->for_each([&](uint8_t position, const Entry& entry) { result->add(position, entry); });
    destroy(page);
    return result;
}

void LivePage::destroy(LivePage* page) {
    if (page != none()) std::free(page);
}

}  // namespace memreel::ingest
