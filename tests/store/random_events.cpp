#include "store/random_events.hpp"

namespace memreel::test {

RandomEvents::RandomEvents(TraceBuilder& builder, uint64_t seed) : builder_(builder), random_(seed) {
    allocators_[0].heap = &builder.open_heap("malloc", HeapKind::kMalloc);
    allocators_[1].heap = &builder.open_heap("pool", HeapKind::kCustom);
    allocators_[2].heap = &builder.open_heap("pool", HeapKind::kCustom);
}

void RandomEvents::add(size_t events) {
    for (const uint64_t last = events_ + events; events_ < last; ++events_) {
        if (below(3) == 0) time_ += below(2) == 0 ? 1 : below(1ULL << 34);
        if (below(5) == 0) thread_ = static_cast<ThreadId>(below(2) == 0 ? below(3) : UINT32_MAX - below(2));
        builder_.at(time_, thread_);
        Allocator& allocator = allocators_[below(2) * (1 + below(2))];
        const uint64_t choice = below(100);
        if (choice < 45) {
            allocate(allocator);
        } else if (choice < 72) {
            free(allocator);
        } else if (choice < 86) {
            relocate(allocator, choice % 2 == 0 ? RowKind::kMove : RowKind::kReallocate);
        } else if (choice < 96) {
            change_mappings();
        } else if (choice < 99) {
            const Note mark{.kind = NoteKind::kMark,
                            .text = std::string(below(5), static_cast<char>(random_()))};
            builder_.note(mark);
            expect_note(mark);
        } else {
            reset(allocator);
        }
    }
}

uint64_t RandomEvents::any_address(const Allocator& allocator, bool likely_live) {
    constexpr std::array<uint64_t, 4> kBases = {0, 0x55aa00000ff0, 0x7f0000000000, UINT64_MAX - 64 * 16};
    constexpr std::array<uint64_t, 4> kAlignments = {16, 16, 4, 1};
    const uint64_t address =
        below(20) == 0 ? random_() : kBases[below(4)] + below(65) * kAlignments[below(4)];
    const auto live = allocator.blocks.lower_bound(address);
    return likely_live && below(10) != 0 && live != allocator.blocks.end() ? live->first : address;
}

uint64_t RandomEvents::any_size() {
    constexpr std::array<uint64_t, 7> kEdges = {0, 24, 1032, 1033, UINT32_MAX - 1, UINT32_MAX, 1ULL << 50};
    return below(3) == 0 ? kEdges[below(kEdges.size())] : below(100);
}

StackId RandomEvents::any_stack() {
    std::vector<std::string> functions(below(4));
    for (std::string& function : functions) function = fmt::format("f{}", below(3));
    return builder_.stack(functions);
}

SiteId RandomEvents::any_site(HeapId heap) { return builder_.definitions().site({heap, any_stack()}); }

void RandomEvents::allocate(Allocator& allocator) {
    const HeapId heap = allocator.heap->id();
    const Block block{.address = any_address(allocator, false), .size = any_size(), .site = any_site(heap)};
    builder_.allocate(*allocator.heap, block.address, block.size, block.site);
    if (!allocator.blocks.contains(block.address)) return expect_begin(allocator, RowKind::kAllocate, block);
    const StackId stack = builder_.definitions().catalog()[block.site].stack;
    expect_anomaly(AnomalyKind::kAllocateLive, heap, stack, block.address, block.size);
}

void RandomEvents::free(Allocator& allocator) {
    const uint64_t address = any_address(allocator, true);
    const StackId stack = any_stack();
    builder_.free(*allocator.heap, address, stack);
    if (allocator.blocks.contains(address)) return expect_end(allocator, RowKind::kFree, address, stack);
    expect_anomaly(AnomalyKind::kFreeUnknown, allocator.heap->id(), stack, address, 0);
}

void RandomEvents::relocate(Allocator& allocator, RowKind kind) {
    const bool moves = kind == RowKind::kMove;
    const HeapId heap = allocator.heap->id();
    const uint64_t from = any_address(allocator, true);
    const uint64_t to = below(3) == 0 ? from : any_address(allocator, false);
    Block block{.size = moves ? 0 : any_size(), .site = any_site(heap)};
    const StackId stack = moves ? StackId::kEmpty : builder_.definitions().catalog()[block.site].stack;
    if (moves) {
        builder_.move(*allocator.heap, from, to);
    } else {
        builder_.reallocate(*allocator.heap, from, to, block.size, block.site);
    }

    if (to != from && allocator.blocks.contains(to)) {
        return expect_anomaly(AnomalyKind::kAllocateLive, heap, stack, to, block.size);
    }
    if (!allocator.blocks.contains(from)) {
        const AnomalyKind anomaly = moves ? AnomalyKind::kMoveUnknown : AnomalyKind::kReallocateUnknown;
        return expect_anomaly(anomaly, heap, stack, from, block.size);
    }
    if (moves) block = allocator.blocks[from];
    block.address = to;
    expect_end(allocator, RowKind::kRelease, from, stack);
    expect_begin(allocator, kind, block, moves);
}

void RandomEvents::reset(Allocator& allocator) {
    const auto instance = static_cast<uint64_t>(&allocator - allocators_.data()) + 1;
    Note note{
        .kind = NoteKind::kHeapReset, .heap = allocator.heap->id(), .stack = any_stack(), .value = instance};
    builder_.reset_heap(*allocator.heap, note.stack);
    for (const auto& [address, block] : std::map(allocator.blocks)) {
        expect_end(allocator, RowKind::kRelease, address, note.stack);
        ++note.count;
        note.size += block.size;
    }
    expect_note(note);
}

void RandomEvents::change_mappings() {
    const Block range{
        .address = below(40), .size = 1 + below(12), .site = any_site(builder_.address_space())};
    const StackId stack = builder_.definitions().catalog()[range.site].stack;
    for (const auto& [address, old] : std::map(mappings_.blocks)) {
        if (old.end() <= range.address || address >= range.end()) continue;
        expect_end(mappings_, RowKind::kRelease, address, stack);
        for (const Range left : {Range{address, range.address}, Range{range.end(), old.end()}}) {
            if (left.empty()) continue;
            expect_begin(mappings_, RowKind::kRemain, {left.begin, left.size(), 0, old.birth, old.site},
                         true);
        }
    }
    if (below(2) == 0) {
        builder_.map(range.address, range.size, range.site);
        expect_begin(mappings_, RowKind::kAllocate, range);
    } else {
        builder_.unmap(range.address, range.size, stack);
        expect_note({NoteKind::kUnmap, builder_.address_space(), stack, range.address, range.size});
    }
}

void RandomEvents::expect_begin(Allocator& allocator, RowKind kind, Block block, bool keeps_birth) {
    block.placed = rows_.size();
    if (!keeps_birth) block.birth = block.placed;
    allocator.blocks[block.address] = block;
    rows_.push_back({block, time_, thread_, StackId::kEmpty, kind});
}

void RandomEvents::expect_end(Allocator& allocator, RowKind kind, uint64_t address, StackId stack) {
    rows_.push_back({allocator.blocks.extract(address).mapped(), time_, thread_, stack, kind});
}

void RandomEvents::expect_note(Note note) {
    note.step = rows_.size();
    note.event = events_;
    note.time = time_;
    note.thread = thread_;
    notes_.push_back(std::move(note));
    rows_.push_back({{}, time_, thread_, StackId::kEmpty, RowKind::kNote});
}

void RandomEvents::expect_anomaly(AnomalyKind kind, HeapId heap, StackId stack, uint64_t address,
                                  uint64_t size) {
    expect_note({NoteKind::kAnomaly, heap, stack, address, size, index_of(kind)});
}

}  // namespace memreel::test
