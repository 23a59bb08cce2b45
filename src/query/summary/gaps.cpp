#include "query/summary/gaps.hpp"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "base/format.hpp"
#include "query/seek/dropped.hpp"
#include "query/sites/python_origins.hpp"
#include "query/sites/runtime_blocks.hpp"
#include "query/summary/attached.hpp"
#include "query/summary/coverage.hpp"
#include "symbols/distribution/packages.hpp"

namespace memreel::query {
namespace {

constexpr size_t kModulesNamed = 3;

// How much of the profile a gap affects.
struct ProfileShare {
    uint64_t peak_bytes = 0;
    uint64_t allocations = 0;

    bool empty() const { return peak_bytes == 0 && allocations == 0; }
    ProfileShare& operator+=(const ProfileShare& other) {
        peak_bytes += other.peak_bytes;
        allocations += other.allocations;
        return *this;
    }
};

using ModuleShares = std::map<ModuleId, ProfileShare>;

struct GapShares {
    ProfileShare all, without_stack, truncated, unwind_stopped, stopped_in_generated_code;
    ModuleShares without_name, without_line;
};

enum class OuterEnd : uint8_t { kWhole, kTruncated, kUnwindStopped, kGeneratedCode };

// How each stack ends on its outer side.
std::vector<OuterEnd> roots_of(const Catalog& catalog) {
    std::vector<OuterEnd> roots(catalog.stacks.size());
    for (size_t stack = 1; stack < roots.size(); ++stack) {
        const auto [caller, frame] = catalog.stacks[stack];
        OuterEnd& root = roots[stack] = roots[index_of(caller)];
        if (frame == FrameId::kTruncated) root = OuterEnd::kTruncated;
        if (frame == FrameId::kUnwindStopped) root = OuterEnd::kUnwindStopped;
        if (root == OuterEnd::kUnwindStopped && caller != StackId::kEmpty &&
            catalog[caller].frame == FrameId::kUnwindStopped && catalog[frame].module == ModuleId::kNone) {
            root = OuterEnd::kGeneratedCode;
        }
    }
    return roots;
}

// Such a frame stands for a stack that is not known, and has no source to miss.
bool is_label(const std::string& module) { return labels_old_blocks(module) || module == kDroppedSites; }

GapShares tally_sites(const store::Trace& trace, const HeapSelection& heaps, SiteNames& names,
                      std::span<const SiteTotal> peak_totals, std::span<const SiteTotal> end_totals) {
    const Catalog& catalog = trace.catalog();
    const store::FrameConverter& frames = trace.frames();
    const std::vector<OuterEnd> roots = roots_of(catalog);
    const std::vector<SiteId> exception_pool = exception_pool_sites(trace);
    GapShares tally;
    for (size_t site = 0; site < end_totals.size(); ++site) {
        const ProfileShare share{peak_totals[site].live_bytes, end_totals[site].allocations};
        if (!heaps.contains(catalog.sites[site].heap) || share.empty()) continue;
        tally.all += share;
        // Nobody needs symbols to know what that block is.
        if (std::ranges::count(exception_pool, static_cast<SiteId>(site)) != 0) continue;
        const OuterEnd root = roots[index_of(catalog.sites[site].stack)];
        if (root == OuterEnd::kTruncated) tally.truncated += share;
        if (root == OuterEnd::kUnwindStopped) tally.unwind_stopped += share;
        if (root == OuterEnd::kGeneratedCode) tally.stopped_in_generated_code += share;

        const std::optional<FrameId> frame = names.allocation_frame(catalog.sites[site].stack);
        if (!frame || *frame < FrameId::kFirstReal) {
            tally.without_stack += share;
        } else if (const std::optional<FrameId> unnamed = names.unnamed_frame(catalog.sites[site].stack)) {
            tally.without_name[catalog[*unnamed].module] += share;
        } else if (frames.locations(*frame).back().file == store::NameId::kNone &&
                   !is_python_frame(trace, *frame) && !is_label(frames.module_name(catalog[*frame].module))) {
            tally.without_line[catalog[*frame].module] += share;
        }
    }
    return tally;
}

// A tiny gap must not be rounded to 0.0%, which would read as no gap.
std::string percent_of_gap(uint64_t part, uint64_t whole) {
    return part != 0 && part < whole / 1000 ? "under 0.1%" : format_percent(part, whole);
}

std::string describe_share(const ProfileShare& share, const ProfileShare& all) {
    return fmt::format("{} of the peak and {} of allocations",
                       percent_of_gap(share.peak_bytes, all.peak_bytes),
                       percent_of_gap(share.allocations, all.allocations));
}

// With why it has no symbols, or how to get them.
std::string describe_module(const store::FrameConverter& frames, ModuleId id) {
    // MemTrace's Unix clients give only bare addresses, and their traces have no modules at all.
    if (id == ModuleId::kNone && frames.modules().size() > 1)
        return "generated code (a perf map would name it)";
    std::string remark(frames.module_problem(id));
    if (remark.empty() && index_of(id) < frames.modules().size()) {
        const Module& module = frames.modules()[index_of(id)];
        const std::string package = symbols::debug_package_of({module.path, module.build_id});
        if (!package.empty()) remark = "install " + package;
    }
    return frames.module_name(id) + (remark.empty() ? "" : fmt::format(" ({})", remark));
}

std::string describe_share(const store::FrameConverter& frames, const ModuleShares& modules,
                           const ProfileShare& all) {
    const auto importance = [&](const auto& entry) {
        return static_cast<double>(entry.second.peak_bytes) / static_cast<double>(all.peak_bytes + 1) +
               static_cast<double>(entry.second.allocations) / static_cast<double>(all.allocations + 1);
    };
    std::vector<std::pair<ModuleId, ProfileShare>> ranked(modules.begin(), modules.end());
    std::ranges::stable_sort(ranked, std::greater(), importance);
    ProfileShare sum;
    std::vector<std::string> names;
    for (const auto& [module, share] : ranked) {
        sum += share;
        if (names.size() == kModulesNamed) continue;
        names.push_back(describe_module(frames, module));
    }
    if (ranked.size() > names.size()) names.push_back(fmt::format("{} more", ranked.size() - names.size()));
    return fmt::format("{}: {}", describe_share(sum, all), absl::StrJoin(names, ", "));
}

void add_recording_gaps(const store::Trace& trace, std::vector<std::string>& sentences) {
    const Process& process = trace.process();
    if (const std::string why = why_incomplete(trace); !why.empty()) {
        sentences.push_back(fmt::format("The trace is incomplete: {}", why));
    }
    if (const std::optional<Dropped>& dropped = trace.dropped()) {
        sentences.push_back("The trace keeps only the latest events: " + describe_dropped(trace));
        std::vector<std::string> notes;
        if (dropped->anomalies != 0) notes.push_back(counted(dropped->anomalies, "anomaly", "anomalies"));
        if (dropped->failed_allocations != 0)
            notes.push_back(counted(dropped->failed_allocations, "failed allocation"));
        if (!notes.empty())
            sentences.push_back("The start that was dropped had " + absl::StrJoin(notes, " and "));
    }
    absl::flat_hash_set<std::string_view> said;
    for (const std::string& caveat : trace.caveats()) {
        if (said.insert(caveat).second) sentences.push_back(caveat);
    }
    if (const std::string heaps = describe_unlisted_heaps(trace); !heaps.empty() && !lacks_old_blocks(trace))
        sentences.push_back("Only malloc's old blocks can be listed, so " + heaps);
    if (process.sample_gap != 0) {
        sentences.push_back("Blocks were sampled: " + describe_sampling(trace));
    }
    if (process.start == StartKind::kFork) {
        sentences.push_back(fmt::format("This is a forked child: the {} that it inherited are not counted",
                                        format_bytes(process.inherited_bytes)));
    }
    if (has_children(trace)) {
        sentences.emplace_back(
            "It started other processes or programs; each that was recorded has its own trace");
    }
}

}  // namespace

Gaps find_gaps(const store::Trace& trace, const HeapSelection& heaps, SiteNames& names,
               std::span<const SiteTotal> peak_totals, std::span<const SiteTotal> end_totals) {
    const GapShares tally = tally_sites(trace, heaps, names, peak_totals, end_totals);
    Gaps gaps{.lacks_symbols = !tally.without_name.empty()};
    add_recording_gaps(trace, gaps.sentences);
    for (const auto& [lack, modules] : {std::pair("No symbols", &tally.without_name),
                                        std::pair("No debug information (-g)", &tally.without_line)}) {
        if (modules->empty()) continue;
        gaps.sentences.push_back(
            fmt::format("{} for {}", lack, describe_share(trace.frames(), *modules, tally.all)));
    }
    for (const auto& [lack, share] :
         {std::pair("No stack", tally.without_stack),
          std::pair("Stacks were too deep to keep whole", tally.truncated),
          std::pair("Stacks stop early, at code without unwind information,", tally.unwind_stopped)}) {
        if (!share.empty())
            gaps.sentences.push_back(fmt::format("{} for {}", lack, describe_share(share, tally.all)));
    }
    if (!tally.stopped_in_generated_code.empty()) {
        gaps.sentences.push_back(
            fmt::format("Stacks stop early, at generated code, for {}. They go on if the runtime writes a "
                        "perf map, as with node --perf-basic-prof, DOTNET_PerfMapEnabled=1 or java "
                        "-XX:+PreserveFramePointer "
                        "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
                        describe_share(tally.stopped_in_generated_code, tally.all)));
    }
    return gaps;
}

}  // namespace memreel::query
