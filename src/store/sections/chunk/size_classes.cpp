#include "store/sections/chunk/size_classes.hpp"

namespace memreel::store {
namespace {

// Counts the blocks that take the place of the last one freed in their class, or that keep up its stride.
size_t foreseen_blocks(std::span<const Row> rows, const SizeClasses& classes) {
    struct Seen {
        uint64_t freed = 0;
        uint64_t last = 0;
        uint64_t stride = 0;
    };
    std::array<Seen, SizeClasses::kCount> seen;
    size_t foreseen = 0;
    for (const Row& row : rows) {
        const uint64_t address = row.block.address;
        Seen& like = seen[classes.of(row.block.size)];
        if (!begins_block(row.kind)) {
            like.freed = address;
        } else if (address == like.freed) {
            ++foreseen;
        } else {
            const uint64_t stride = address - std::exchange(like.last, address);
            // In glibc a stride would come from the pattern of the program, and say nothing of the classes.
            foreseen +=
                std::exchange(like.stride, stride) == stride && stride < 2 * row.block.size + 16 ? 1 : 0;
        }
    }
    return foreseen;
}

}  // namespace

ClassScheme fittest_scheme(std::span<const Row> rows) {
    // Few rows are enough, if they come from several places.
    constexpr size_t kSampleRows = 256;
    constexpr size_t kRowsPerSample = 16384;
    std::array<size_t, kClassSchemes> scores{};
    for (size_t scheme = 0; scheme < kClassSchemes; ++scheme) {
        const SizeClasses classes(static_cast<ClassScheme>(scheme));
        for (size_t first = 0; first < rows.size(); first += kRowsPerSample)
            scores[scheme] +=
                foreseen_blocks(rows.subspan(first, std::min(kSampleRows, rows.size() - first)), classes);
    }
    return static_cast<ClassScheme>(std::ranges::max_element(scores) - scores.begin());
}

}  // namespace memreel::store
