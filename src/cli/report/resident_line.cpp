#include "cli/report/resident_line.hpp"

#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
#include "query/resident/resident_samples.hpp"

namespace memreel::cli {

std::string resident_line(const store::Trace& trace, const std::optional<query::ResidentMemory>& memory,
                          size_t width) {
    if (trace.residency().empty()) return "";
    const ResidencySummary& sample = query::largest_sample(trace);
    std::string line = fmt::format("Resident {} at most", format_bytes(query::peak_resident_bytes(trace)));
    if (!memory) return line + (query::why_no_residency(trace).empty() ? "; `memreel rss` says where" : "");

    const bool is_divided = query::can_divide_heap(trace);
    const query::PartKind heap = is_divided ? query::PartKind::kLiveBlocks : query::PartKind::kSampledHeap;
    std::vector<std::pair<uint64_t, std::string_view>> others{{memory->unexplained_bytes, "unexplained"}};
    for (const query::ResidentMemory::Part& part : memory->parts) {
        if (part.kind != heap && part.kind != query::PartKind::kRecorder)
            others.emplace_back(part.bytes, query::name_of(part.kind));
    }
    std::ranges::sort(others, std::greater{});
    const auto has_more_heap = [&](const store::ResidencyRef& other) {
        return other.live_bytes / 2 > sample.live_bytes;
    };
    if (query::samples_miss_peak(trace)) {
        line += fmt::format("; when it was {}", format_bytes(sample.program_bytes()));
    } else if (std::ranges::any_of(trace.residency(), has_more_heap)) {
        // Without the time, the figure for the heap would seem to contradict the heap's peak.
        line += fmt::format(", at {}", format_seconds(trace.seconds(sample.time)));
    }
    line += fmt::format(": {} heap{}", format_bytes(memory->bytes_of(heap)),
                        is_divided ? "" : " (live and free)");
    const size_t bare = line.size();
    for (const auto& [bytes, name] : others) {
        const std::string more = fmt::format(", {} {}", format_bytes(bytes), name);
        if (bytes < sample.program_bytes() / 50 || (line.size() != bare && line.size() + more.size() > width))
            break;
        line += more;
    }
    return line;
}

}  // namespace memreel::cli
