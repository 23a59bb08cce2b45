#include "memtrace/export/exported_heaps.hpp"

namespace memreel::memtrace {

uint32_t ExportedHeaps::create(HeapId name) {
    const auto number = static_cast<uint32_t>(by_number_.size());
    const uint64_t origin =
        out_.write_named({.code = Code::kHeapCreate, .heap = number}, catalog_.name_of(name));
    by_number_.push_back({name, origin});
    return number;
}

uint32_t ExportedHeaps::open(const Note& note) {
    const auto [found, added] = by_instance_.try_emplace(note.value);
    if (added) by_name_[index_of(note.heap)].numbers.insert(found->second = create(note.heap));
    return found->second;
}

void ExportedHeaps::destroy(const Note& note) {
    const uint32_t number = open(note);
    by_instance_.erase(note.value);
    by_name_[index_of(note.heap)].numbers.erase(number);
    by_number_[number].destroyed = true;
    by_number_[number].core = {};
    write_destroy_if_due(number);
}

void ExportedHeaps::write_destroy_if_due(uint32_t number) {
    const Numbered& heap = by_number_[number];
    if (heap.destroyed && heap.blocks == 0)
        out_.write({.code = Code::kHeapDestroy, .heap = number, .origin = heap.origin});
}

// MemTrace can remove a core range only whole, as it was added. To remove a part, this removes the whole
// range and adds the rest again.
void ExportedHeaps::change_core(const Note& note) {
    const uint32_t number = open(note);
    const Range range = Range::sized(note.address, note.size);
    for (const auto& entry : by_number_[number].core.overlapping(range)) {
        write_core(Code::kHeapRemoveCore, number, entry.range);
        write_core(Code::kHeapAddCore, number, {entry.range.begin, range.begin});
        write_core(Code::kHeapAddCore, number, {range.end, entry.range.end});
    }
    if (note.kind == NoteKind::kCoreAdd) write_core(Code::kHeapAddCore, number, range);
}

void ExportedHeaps::write_core(Code code, uint32_t number, Range range) {
    if (range.empty()) return;
    out_.write({.code = code, .heap = number, .address = range.begin, .size = range.size()});
    Numbered& heap = by_number_[number];
    if (code == Code::kHeapAddCore) {
        heap.core.assign(range, true);
        by_name_[index_of(heap.name)].core_owners.assign(range, number);
    } else {
        heap.core.erase(range);
    }
}

uint32_t ExportedHeaps::number_for(const Block& block) {
    const HeapId name = catalog_[block.site].heap;
    Named& named = by_name_[index_of(name)];
    if (named.numbers.size() > 1) {
        const auto* const owner = named.core_owners.containing(block.address);
        if (owner != nullptr && by_number_[owner->value].core.containing(block.address) != nullptr &&
            is_free(owner->value, block.address)) {
            return owner->value;
        }
    }
    if (!named.numbers.empty() && is_free(*named.numbers.rbegin(), block.address))
        return *named.numbers.rbegin();
    for (const uint32_t spare : named.spares) {
        if (is_free(spare, block.address)) return spare;
    }
    return named.spares.emplace_back(create(name));
}

void ExportedHeaps::place(const Block& block, Placed placed) {
    blocks_[block.placed] = placed;
    taken_.emplace(placed.number, block.address);
}

void ExportedHeaps::allocate(const Block& block) {
    const uint32_t number = number_for(block);
    ++by_number_[number].blocks;
    place(block,
          {number,
           out_.write(
               {.code = Code::kHeapAllocate, .heap = number, .address = block.address, .size = block.size})});
}

void ExportedHeaps::reallocate(const Block& old_block, const Block& block) {
    const auto found = blocks_.find(old_block.placed);
    if (found == blocks_.end() ||
        (block.address != old_block.address && !is_free(found->second.number, block.address))) {
        free(old_block);
        return allocate(block);
    }
    const Placed old = blocks_.extract(found).mapped();
    taken_.erase({old.number, old_block.address});
    place(block, {old.number, out_.write({.code = Code::kHeapReallocate,
                                          .heap = old.number,
                                          .address = block.address,
                                          .size = block.size,
                                          .old_address = old_block.address,
                                          .origin = old.origin})});
}

void ExportedHeaps::free(const Block& block) {
    const auto found = blocks_.extract(block.placed);
    if (found.empty()) throw Error("the trace is damaged: it ends a block that is not live");
    const auto [number, origin] = found.mapped();
    taken_.erase({number, block.address});
    out_.write({.code = Code::kHeapFree, .heap = number, .address = block.address, .origin = origin});
    --by_number_[number].blocks;
    write_destroy_if_due(number);
}

}  // namespace memreel::memtrace
