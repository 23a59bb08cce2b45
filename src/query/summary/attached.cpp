#include "query/summary/attached.hpp"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"

namespace memreel::query {

bool lacks_old_blocks(const store::Trace& trace) {
    return std::ranges::any_of(trace.caveats(CaveatKind::kOther), [](const std::string& caveat) {
        return caveat.starts_with(kOldBlocksUnknown);
    });
}

std::string describe_unlisted_heaps(const store::Trace& trace) {
    constexpr size_t kHeapsNamed = 3;
    if (lacks_old_blocks(trace)) return "no heap has its blocks from before the attach";
    if (trace.count_notes({NoteKind::kOldBlocks}) == 0) return "";
    const Catalog& catalog = trace.catalog();
    std::vector<std::string> names;
    for (size_t index = index_of(HeapId::kNone) + 1; index < catalog.heaps.size(); ++index) {
        const Heap& heap = catalog.heaps[index];
        if (heap.counts_in_totals() && heap.kind != HeapKind::kMalloc)
            names.emplace_back(catalog.name_of(static_cast<HeapId>(index)));
    }
    if (names.empty()) return "";
    if (names.size() == 1)
        return fmt::format("the heap {} lacks its blocks from before the attach", names[0]);
    return fmt::format("{} lack their blocks from before the attach",
                       names.size() > kHeapsNamed ? counted(names.size(), "heap")
                                                  : "the heaps " + absl::StrJoin(names, ", "));
}

}  // namespace memreel::query
