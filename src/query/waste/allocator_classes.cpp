#include "query/waste/allocator_classes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

namespace memreel::query {
namespace {

constexpr std::array<std::string_view, 5> kAllocatorNames = {"glibc", "jemalloc", "tcmalloc", "mimalloc",
                                                             "musl"};

// The sizes of musl's slots, in units of 16 bytes. Each slot has a header of 4.
constexpr std::array<uint16_t, 48> kMuslSlotUnits = {
    1,   2,   3,   4,    5,    6,    7,    8,    9,    10,   12,   15,   18,   20,   25,   31,
    36,  42,  50,  63,   72,   84,   102,  127,  146,  170,  204,  255,  292,  340,  409,  511,
    584, 682, 818, 1023, 1169, 1364, 1637, 2047, 2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191};

uint64_t rounded_up(uint64_t size, uint64_t step) { return (size + step - 1) / step * step; }

// With `classes` evenly spaced classes between one power of two and the next.
uint64_t spaced_class(uint64_t size, uint64_t classes) {
    return size <= 8 ? 8 : rounded_up(size, std::max<uint64_t>(std::bit_floor(size - 1) / classes, 16));
}

// A larger block has a mapping of its own, with a further header of 16 bytes.
uint64_t musl_class(uint64_t size) {
    const auto* units = std::ranges::lower_bound(kMuslSlotUnits, rounded_up(size + 4, 16) / 16);
    return units != kMuslSlotUnits.end() ? uint64_t{*units} * 16 - 4 : rounded_up(size + 20, 4 << 10) - 20;
}

}  // namespace

AllocatorClasses AllocatorClasses::of(const store::Trace& trace) {
    std::vector<std::string> files;
    // One that is linked into the executable most likely has most blocks, even if it does not serve malloc.
    Allocator of_libc = Allocator::kGlibc;
    trace.for_each_note({NoteKind::kAllocator}, [&](const Note& note) {
        if (note.text == "musl") of_libc = Allocator::kMusl;
        if (note.value != 0) files.push_back("/lib" + note.text);
    });
    for (const Module& module : trace.frames().modules()) files.push_back(module.path);
    if (!trace.residency().empty()) {
        for (ResidentArea& area : trace.areas(trace.residency().back()))
            files.push_back(std::move(area.name));
    }
    for (size_t allocator = 1; allocator < index_of(Allocator::kMusl); ++allocator) {
        const std::string library = "/lib" + std::string(kAllocatorNames[allocator]);
        if (std::ranges::any_of(files,
                                [&](const std::string& file) { return file.find(library) != file.npos; }))
            return AllocatorClasses(static_cast<Allocator>(allocator), trace.process().page_size);
    }
    return AllocatorClasses(of_libc, trace.process().page_size);
}

std::string_view AllocatorClasses::name() const { return kAllocatorNames[index_of(allocator_)]; }

uint64_t AllocatorClasses::usable_size(uint64_t size) const {
    if (size > UINT64_MAX / 2) return size;
    switch (allocator_) {
        case Allocator::kGlibc: return std::max<uint64_t>(rounded_up(size + 8, 16), 32) - 8;
        case Allocator::kMusl: return musl_class(size);
        case Allocator::kJemalloc: return spaced_class(size, 4);
        case Allocator::kTcmalloc:
            return size <= 256 << 10 ? spaced_class(size, 8) : rounded_up(size, 8 << 10);
        case Allocator::kMimalloc:
            return size <= 128 << 10 ? spaced_class(size, 4) : rounded_up(size, page_size_);
    }
    return size;
}

Range AllocatorClasses::slot_of(Range block) const {
    // glibc has no classes to speak of. Its few bytes of padding count as its headers do. musl puts a
    // block anywhere in its slot.
    if (allocator_ == Allocator::kGlibc || allocator_ == Allocator::kMusl) return block;
    const uint64_t usable = usable_size(block.size());
    // To spread large blocks over the cache's sets, jemalloc begins each at a random place in a page of its
    // own.
    const bool is_offset = allocator_ == Allocator::kJemalloc && usable >= 4 * page_size_;
    return {is_offset ? block.begin & -page_size_ : block.begin, Range::sized(block.begin, usable).end};
}

uint64_t AllocatorClasses::class_below(uint64_t size) const {
    const uint64_t own = usable_size(size);
    const auto sizes = std::views::iota(uint64_t{1}, std::max<uint64_t>(size, 1));
    return std::ranges::partition_point(sizes, [&](uint64_t other) { return usable_size(other) < own; }) -
           sizes.begin();
}

}  // namespace memreel::query
