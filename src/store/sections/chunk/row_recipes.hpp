#pragma once

// The recipes of rows, and the imitation of an allocator that turns addresses into them and back. The writer
// and the reader go through the rows in order, and keep the same state. It starts afresh in each chunk.

#include <vector>

#include "store/sections/chunk/size_classes.hpp"
#include "store/sections/coding/ages.hpp"
#include "store/sections/coding/recipes.hpp"

namespace memreel::store {

// How a row that begins a block gives its address. The last five have a value.
enum class AddressMode : uint8_t {
    kExpected,    // the freed block that the allocator would pick
    kCarved,      // just after the last block that was not expected, as glibc cuts up free space
    kStride,      // as far from the last such block of its class as that was from the one before
    kFreedBack,   // the block that the lane freed this many frees ago
    kFreedNear,   // a freed block, counted from the one that the class reused last
    kFromCarved,  // units from where kCarved would be
    kFromClass,   // units from the class's last block that was not expected
    kBytesFromClass,
};

// How a row that ends a block names it. The last two have a value.
enum class LinkMode : uint8_t {
    kDeath,       // begun in an earlier chunk: it is the next of the lane's deaths
    kLatest,      // the one that the lane began last
    kAfterLink,   // the one after the block that the lane's last link named
    kBeforeLink,  // the one before that block
    kBack,        // this many before the latest
    kFromLink,    // a signed distance from the last link
};

// A form is a RowKind times 8, plus a mode. A row that begins a block has its site, its size and the mode's
// value. A row that ends one has its stack in place of a site, and the mode's value in place of a size.
struct RowGrammar {
    static constexpr size_t kValues = 2;
    static constexpr uint32_t kModes = 8;
    static constexpr uint8_t kSizes = recipes::kFirstValueColumn;
    static constexpr uint8_t kAddresses = kSizes + 1;
    static constexpr uint8_t kLinks = kAddresses + 5;
    static constexpr uint8_t kAges = kLinks + 2;
    static constexpr uint8_t kScheme = kAges + kAgeColumns;
    static constexpr size_t kColumns = kScheme + 1;

    static constexpr auto kForms = [] {
        std::array<std::array<uint8_t, kValues>, index_of(RowKind::kNote) * kModes + 1> forms{};
        const auto column = [](size_t first, size_t mode, size_t first_mode, size_t last_mode) {
            return mode < first_mode || mode > last_mode ? recipes::kUnused
                                                         : static_cast<uint8_t>(first + mode - first_mode);
        };
        for (size_t form = 0; form < forms.size(); ++form) {
            const size_t mode = form % kModes;
            if (begins_block(static_cast<RowKind>(form / kModes))) {
                forms[form] = {kSizes, column(kAddresses, mode, index_of(AddressMode::kFreedBack), kModes)};
            } else {
                forms[form] = {column(kLinks, mode, index_of(LinkMode::kBack), index_of(LinkMode::kFromLink)),
                               recipes::kUnused};
            }
        }
        return forms;
    }();

    template <class Mode>
    static constexpr uint32_t form_of(RowKind kind, Mode mode) {
        return static_cast<uint32_t>(kind) * kModes + static_cast<uint32_t>(mode);
    }
};

using RowRecipe = Recipe<RowGrammar::kValues>;

// What a lane knows of one size class. Freed blocks are kept by number, in lists that lead down to 0.
struct ClassState {
    uint32_t cache = 0;  // these two are the tops of the lists
    uint32_t overflow = 0;
    uint32_t cached = 0;  // the length of the cache
    uint32_t reused = 0;  // what kFreedNear counts from
    uint64_t last = 0;
    uint64_t stride = 0;
};

// A lane numbers its recipes, its begun blocks and its freed blocks, each from one more than the rows of all
// lanes before it. A number is thus unique in the chunk, and another lane can use it.
// The loops over rows work on a copy, which the compiler can keep in registers.
struct Lane {
    uint32_t recipe = 0;  // these three are the latest numbers
    uint32_t begun = 0;
    uint32_t freed = 0;
    uint32_t link = 0;
    uint32_t death = 0;  // the position of its next death
    uint64_t carved = 0;
    ClassState* classes = nullptr;
};

// An allocator usually hands out the block of the right class that the thread freed last. glibc differs in
// that its cache takes only seven blocks of a class, and those go out first.
class AllocatorModel {
public:
    AllocatorModel(ClassScheme scheme, std::span<const uint32_t> lane_rows, size_t rows);

    Lane& lane(size_t index) { return lanes_[index]; }
    ClassState& class_of(const Lane& lane, uint64_t size) const { return lane.classes[classes_.of(size)]; }
    // Block 0 and any that is not freed yet have the address 0.
    uint64_t freed_address(size_t number) const { return addresses_[number]; }

    void free(Lane& lane, uint64_t address, uint64_t size) {
        ClassState& like = class_of(lane, size);
        const uint32_t number = ++lane.freed;
        addresses_[number] = address;
        if (like.cached < cache_limit_ && size <= SizeClasses::kMaxCachedSize) {
            ++like.cached;
            below_[number] = std::exchange(like.cache, number);
        } else {
            below_[number] = std::exchange(like.overflow, number);
        }
    }

    uint64_t expected(const ClassState& like) const {
        return addresses_[like.cached != 0 ? like.cache : like.overflow];
    }
    uint64_t take_expected(ClassState& like) {
        if (like.cached == 0) return addresses_[std::exchange(like.overflow, below_[like.overflow])];
        --like.cached;
        return addresses_[std::exchange(like.cache, below_[like.cache])];
    }

    void take_other(Lane& lane, ClassState& like, uint64_t address, uint64_t size) {
        // The real cache was fuller than this one at the start of the chunk, so the blocks that were passed
        // over never got into it.
        while (like.cached != 0 && take_expected(like) != address) {
        }
        lane.carved = address + footprint(size);
        like.stride = address - std::exchange(like.last, address);
    }

private:
    SizeClasses classes_;
    uint32_t cache_limit_;
    std::vector<Lane> lanes_;
    std::vector<ClassState> class_states_;
    uint64_t* addresses_;
    uint32_t* below_;
};

// This thread's buffer for the recipes of a chunk. Like that of an AllocatorModel, it serves one at a time.
recipes::Span<RowGrammar> row_recipes(size_t rows);

}  // namespace memreel::store
