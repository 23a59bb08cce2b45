#include "export/formats.hpp"

#include "export/aot_profile.hpp"
#include "export/folded.hpp"
#include "export/massif.hpp"
#include "export/pprof.hpp"
#include "export/speedscope.hpp"
#include "export/svg.hpp"
#include "memtrace/export/export.hpp"

namespace memreel::exports {
namespace {

void write_mtrace(const ExportRequest& request, OutputFile& out) {
    memtrace::export_mtrace(
        request.trace, [&](std::string_view bytes) { out.write(bytes); }, request.progress);
}

}  // namespace

std::vector<SiteTotal> ExportRequest::totals(Step step) const {
    query::SelectedTotals selected(trace, selection, progress);
    const bool is_live = metric == &SiteTotal::live_bytes || metric == &SiteTotal::live_blocks;
    return is_live ? selected.live_at(step) : selected.at(step);
}

std::span<const ExportFormat> export_formats() {
    static constexpr ExportFormat kFormats[] = {
        {.name = "svg", .write = write_svg},
        {.name = "folded", .write = write_folded},
        {.name = "pprof", .write = write_pprof, .is_binary = true},
        {.name = "massif", .write = write_massif},
        {.name = "speedscope", .write = write_speedscope},
        {.name = "mtrace",
         .write = write_mtrace,
         .is_binary = true,
         .is_whole_trace = true,
         .takes_filters = false},
        {.name = "aotprofile",
         .write = write_aot_profile,
         .is_binary = true,
         .default_time = "end",
         .takes_filters = false},
    };
    return kFormats;
}

}  // namespace memreel::exports
