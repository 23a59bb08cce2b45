// The part of Ingest that tracks mappings and reservations. They are the blocks of the heap `mmap`, which
// unlike other blocks can be cut into pieces.

#include "ingest/ingest.hpp"

namespace memreel::ingest {

HeapId Ingest::address_space() {
    if (address_space_ == HeapId::kNone) address_space_ = definitions().heap("mmap", HeapKind::kAddressSpace);
    return address_space_;
}

void Ingest::place_mapping(RowKind kind, Range range, SiteId site, std::optional<Step> birth) {
    if (range.empty()) return;
    prepare_row();
    const Step step = writer_.next_step();
    const Block block{range.begin, range.size(), step, birth.value_or(step), site};
    writer_.begin(kind, address_space(), block.address, block.size, site, step - block.birth);
    mappings_.assign(range, block);
}

// Removes `range` from every mapping that it overlaps. A row can only end a whole block, so the mapping ends
// and its remains on either side begin as new blocks, with its site and birth.
void Ingest::cut_mappings(Range range, StackId stack) {
    for (const auto& [whole, block] : mappings_.overlapping(range)) {
        prepare_row();
        writer_.end(RowKind::kRelease, address_space(), block, kept(stack));
        mappings_.erase(whole);
        place_mapping(RowKind::kRemain, {whole.begin, range.begin}, block.site, block.birth);
        place_mapping(RowKind::kRemain, {range.end, whole.end}, block.site, block.birth);
    }
}

void Ingest::map(uint64_t address, uint64_t size, SiteId site) {
    prepare_event();
    cut_mappings(Range::sized(address, size), stack_of(site));
    place_mapping(RowKind::kAllocate, Range::sized(address, size), site, std::nullopt);
}

void Ingest::remap(Range old, Step known_at, uint64_t address, uint64_t size, SiteId site) {
    prepare_event();
    for (const auto& [range, block] : mappings_.overlapping(old)) {
        if (block.birth < known_at) cut_mappings(range.clipped_to(old), stack_of(site));
    }
    cut_mappings(Range::sized(address, size), stack_of(site));
    place_mapping(RowKind::kAllocate, Range::sized(address, size), site, std::nullopt);
}

void Ingest::unmap(uint64_t address, uint64_t size, StackId stack) {
    prepare_event();
    cut_mappings(Range::sized(address, size), stack);
    note({NoteKind::kUnmap, address_space(), stack, address, size});
}

std::vector<Block> Ingest::mappings_in(Range range) const {
    std::vector<Block> blocks;
    for (const auto& mapping : mappings_.overlapping(range)) blocks.push_back(mapping.value);
    return blocks;
}

void Ingest::reserve(uint64_t address, uint64_t size, std::string_view name, SiteId site) {
    if (reservations_.contains(address)) {
        return anomaly(AnomalyKind::kReserveReserved, address_space(), stack_of(site), address, size);
    }
    prepare_event();
    const Range range = Range::sized(address, size);
    const Step first_step = writer_.next_step();
    uint64_t covered = range.begin;
    for (const auto& mapping : mappings_.overlapping(range)) {
        place_mapping(RowKind::kRemain, {covered, mapping.range.begin}, site, std::nullopt);
        covered = mapping.range.end;
    }
    place_mapping(RowKind::kRemain, {covered, range.end}, site, std::nullopt);
    reservations_[address] = {range, first_step, writer_.next_step()};
    note({NoteKind::kReserve, address_space(), stack_of(site), address, size, 0, 0, std::string(name)});
}

void Ingest::unreserve(uint64_t address, StackId stack) {
    const auto found = reservations_.extract(address);
    if (found.empty()) return anomaly(AnomalyKind::kReleaseUnknown, address_space(), stack, address);
    prepare_event();
    const Reservation& reservation = found.mapped();
    for (const auto& [range, block] : mappings_.overlapping(reservation.range)) {
        if (block.birth >= reservation.first_step && block.birth < reservation.end_step)
            cut_mappings(range, stack);
    }
    note({NoteKind::kUnreserve, address_space(), stack, address, reservation.range.size()});
}

void Ingest::commit(uint64_t address, uint64_t size, StackId stack) {
    note({NoteKind::kCommit, address_space(), stack, address, size});
}

void Ingest::decommit(uint64_t address, uint64_t size, StackId stack) {
    note({NoteKind::kDecommit, address_space(), stack, address, size});
}

}  // namespace memreel::ingest
