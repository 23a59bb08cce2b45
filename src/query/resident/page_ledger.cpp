#include "query/resident/page_ledger.hpp"

#include <utility>

namespace memreel::query {

PageLedger::PageLedger(std::vector<Run> runs, size_t owners, size_t holders, uint64_t page_size)
    : page_size_(page_size), runs_(std::move(runs)), owners_(owners), holdings_(holders) {
    for (const Run& run : runs_) owners_[run.owner] += run.pages.size();
}

void PageLedger::add_block(Range block, size_t holder, Range slot) {
    block.begin = std::max(block.begin, waiting_.block.end);
    if (block.empty()) return;
    enter_waiting(block.begin);
    slot.begin = std::max(slot.begin, waiting_.slot.end);
    waiting_ = {block, holder, slot};
}

void PageLedger::finish() {
    enter_waiting(UINT64_MAX);
    close_page();
}

void PageLedger::enter_waiting(uint64_t next_block) {
    waiting_.slot.end = std::min(waiting_.slot.end, next_block);
    const auto [block, holder, slot] = waiting_;
    if (block.empty()) return;
    Holding& holding = holdings_[holder];
    holding.absent_bytes += block.size();
    while (next_run_ < runs_.size() && runs_[next_run_].pages.end <= slot.begin) ++next_run_;
    for (size_t at = next_run_; at < runs_.size() && runs_[at].pages.begin < slot.end; ++at) {
        const Range resident = slot.clipped_to(runs_[at].pages);
        const uint64_t live = resident.overlaps(block) ? resident.clipped_to(block).size() : 0;
        holding.absent_bytes -= live;
        holding.resident_bytes += live;
        holding.rounding_bytes += resident.size() - live;
        add_resident(resident, runs_[at].owner, holder);
    }
}

void PageLedger::add_resident(Range bytes, size_t owner, size_t holder) {
    while (!bytes.empty()) {
        const uint64_t page = bytes.begin & -page_size_;
        if (page == bytes.begin && bytes.size() >= page_size_) {
            const uint64_t whole = bytes.size() & -page_size_;
            owners_[owner] -= whole;
            bytes.begin += whole;
            continue;
        }
        if (page != open_page_) {
            close_page();
            open_page_ = page;
            owners_[owner] -= page_size_;
        }
        const uint64_t end = std::min(bytes.end, page + page_size_);
        on_open_page_.emplace_back(holder, end - std::exchange(bytes.begin, end));
    }
}

// Any one of the blocks would keep the page, so they share its free space equally.
void PageLedger::close_page() {
    uint64_t free = page_size_;
    for (const auto& [holder, bytes] : on_open_page_) free -= bytes;
    for (size_t left = on_open_page_.size(); left != 0; --left) {
        const uint64_t share = free / left;
        holdings_[on_open_page_[left - 1].first].pinned_bytes += share;
        free -= share;
    }
    on_open_page_.clear();
}

}  // namespace memreel::query
