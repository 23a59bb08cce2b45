// The part of LiveTable that makes many changes at once, on one thread or several.

#include <algorithm>

#include "base/background.hpp"
#include "ingest/table/live_table.hpp"

namespace memreel::ingest {
namespace {

// How many changes ahead the index of a page is fetched, and then the entry that it names.
constexpr size_t kIndexLead = 24;
constexpr size_t kEntryLead = 12;

struct EveryChange {
    size_t operator[](size_t index) const { return index; }
};

}  // namespace

// One thread's part of a batch: the changes to some of the shards.
struct LiveTable::Share {
    std::vector<uint32_t> numbers;
    size_t applied = 0;  // of those
};

inline LiveTable::Cell LiveTable::cell_of(const Change& change) {
    const Place place = place_of(change.heap, change.address);
    Region* region = find(place);
    if (region == nullptr) [[unlikely]] {
        if (ends_block(change.kind)) return &no_page_;
        region = &add_region(place);
    }
    return &region->pages[page_of(change.address)];
}

void LiveTable::locate(std::span<const Change> changes) {
    if (cells_.size() < changes.size()) cells_.resize(changes.size());
    Cell* cell = cells_.data();
    for (const Change& change : changes) __builtin_prefetch(*cell++ = cell_of(change));
}

// Makes the changes `numbers[0]` to `numbers[count - 1]`, and returns how many succeeded before one failed.
template <class Numbers>
size_t LiveTable::apply(const Change* changes, Numbers numbers, const Cell* cells, size_t count, Row* rows,
                        Step step) {
    const uint32_t stack_mask = stack_mask_;
    const Step listed_before = listed_before_;
    for (size_t index = 0; index < count; ++index) {
        if (index + kIndexLead < count) [[likely]] {
            (*cells[index + kIndexLead])
                ->prefetch_index(position_of(changes[numbers[index + kIndexLead]].address));
            const Change& soon = changes[numbers[index + kEntryLead]];
            (*cells[index + kEntryLead])
                ->prefetch_entry(position_of(soon.address), soon.kind >= RowKind::kFree);
            __builtin_prefetch(rows + numbers[index + kIndexLead], 1);
        }
        const size_t number = numbers[index];
        const Change& change = changes[number];
        const uint64_t address = change.address;
        const uint8_t position = position_of(address);
        LivePage& page = **cells[index];
        Row& row = rows[number];
        row.time = change.time;
        row.thread = change.thread;
        row.kind = change.kind;
        if (change.kind >= RowKind::kFree) {
            if (!page.has(position)) [[unlikely]] {
                return index;
            }
            row.stack = static_cast<StackId>(change.id & stack_mask);
            const LivePage::Entry entry = page.remove(position);
            row.block = {address, entry.size, entry.placed, entry.placed, entry.site};
            if (entry.size == kSeeRare || entry.placed < listed_before) [[unlikely]] {
                finish_removal(place_of(change.heap, address), entry, row.block);
            }
        } else {
            const Step placed = step + number;
            const auto site = static_cast<SiteId>(change.id);
            row.stack = StackId::kEmpty;
            row.block = {address, change.size, placed, placed, site};
            if (!page.has(position) && !page.is_full() && change.size < kSeeRare) [[likely]] {
                page.add(position, {placed, site, static_cast<uint32_t>(change.size)});
            } else if (!insert(change.heap, row.block)) {
                return index;
            }
        }
    }
    return count;
}

void LiveTable::undo(const Change& change, const Row& row) {
    if (Block block; begins_block(row.kind)) {
        remove(change.heap, change.address, block);
        return;
    }
    insert(change.heap, row.block);
    const Place place = place_of(change.heap, change.address);
    if (row.block.placed < listed_before_ && awaits_listing(place)) find(place)->set_aside.pop_back();
}

size_t LiveTable::apply(std::span<const Change> changes, size_t first, Row* rows, Step step) {
    changes = changes.subspan(first);
    size_t applied = apply(changes.data(), EveryChange{}, cells_.data() + first, changes.size(), rows, step);
    if (applied != changes.size() && changes[applied].kind == RowKind::kReallocate) {
        --applied;
        undo(changes[applied], rows[applied]);
    }
    return applied;
}

// Each thread takes the changes to its own shards, in order. The changes to one address thus keep theirs, and
// that is all that a row depends on, provided that every change makes one row and so has a known step. One
// that contradicts the table may not. All later changes are then taken back, which their rows make possible.
size_t LiveTable::apply_on_threads(std::span<const Change> changes, Row* rows, Step step, size_t threads) {
    std::vector<Share> shares(threads);
    const auto work = [&](size_t thread) {
        std::vector<uint32_t> numbers(changes.size());
        size_t count = 0;
        for (size_t number = 0; number < changes.size(); ++number) {
            const uint64_t hash = hash_of(place_of(changes[number].heap, changes[number].address));
            numbers[count] = static_cast<uint32_t>(number);
            count += shard_number(hash) * threads >> kShardBits == thread ? 1 : 0;
        }
        numbers.resize(count);
        std::vector<Cell> cells(count);
        for (size_t index = 0; index < count; ++index) cells[index] = cell_of(changes[numbers[index]]);
        const size_t applied = apply(changes.data(), numbers.data(), cells.data(), count, rows, step);
        shares[thread] = {std::move(numbers), applied};
    };
    run_on_threads(threads, work);

    size_t applied = changes.size();
    for (const Share& share : shares) {
        if (share.applied != share.numbers.size())
            applied = std::min<size_t>(applied, share.numbers[share.applied]);
    }
    if (applied != changes.size() && changes[applied].kind == RowKind::kReallocate) --applied;
    for (const Share& share : shares) {
        for (size_t index = share.applied; index-- != 0 && share.numbers[index] >= applied;)
            undo(changes[share.numbers[index]], rows[share.numbers[index]]);
    }
    return applied;
}

}  // namespace memreel::ingest
