#pragma once

#include <span>
#include <string_view>

#include "base/output_file.hpp"
#include "query/seek/moment.hpp"
#include "query/seek/progress.hpp"
#include "query/tree/block_selection.hpp"

namespace memreel::exports {

struct ExportRequest {
    const store::Trace& trace;
    const query::HeapSelection& heaps;
    query::Moment at;
    // For formats that hold one figure for each stack.
    uint64_t SiteTotal::*metric = &SiteTotal::live_bytes;
    query::Progress progress;
    const query::BlockSelection& selection;  // the blocks of `heaps` that count

    // What those blocks add up to at each site. Figures other than `metric` may be missing.
    std::vector<SiteTotal> totals(Step step) const;
};

// Where the first `part` of `parts` equal pieces end.
inline uint64_t part_of(uint64_t whole, uint64_t part, uint64_t parts) {
    return static_cast<uint64_t>(__uint128_t{whole} * part / parts);
}

struct ExportFormat {
    std::string_view name;
    // The caller commits the file.
    void (*write)(const ExportRequest& request, OutputFile& out);
    bool is_binary = false;  // and so not for a terminal
    std::string_view default_time = "peak";
    bool is_whole_trace = false;  // and so has no use for an instant or a heap
    bool takes_filters = true;
};

std::span<const ExportFormat> export_formats();

}  // namespace memreel::exports
