#include <absl/strings/str_join.h>

#include <cstring>
#include <filesystem>

#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/format.hpp"
#include "cli/text/print_json.hpp"
#include "query/processes/combined_resident.hpp"
#include "query/processes/processes.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kMaxIndent = 12;
constexpr size_t kPeakSharesShown = 8;
constexpr size_t kProblemsShown = 8;

struct ProcessesArguments {
    TraceArgument trace;
    uint64_t top = 60;
    bool json = false;
};

std::string_view name_of(StartKind start) {
    static constexpr std::array kNames = {"launch", "fork", "exec", "import"};
    return index_of(start) < kNames.size() ? kNames[index_of(start)] : "unknown";
}

std::string short_ending(const query::ProcessImage& image) {
    if (!image.ending) return image.running ? "running" : "cut";
    const char* signal = sigabbrev_np(static_cast<int>(image.ending->status));
    switch (image.ending->kind) {
        case EndKind::kExit: return fmt::format("exit {}", image.ending->status);
        case EndKind::kSignal: return signal != nullptr ? fmt::format("SIG{}", signal) : "signal";
        case EndKind::kExec: return "exec";
        case EndKind::kDetached:
        case EndKind::kStopped: return "running";
        default: return "ended";
    }
}

Json exit_status(const query::ProcessImage& image) {
    const Ending ending = image.ending.value_or(Ending{});
    return ending.kind == EndKind::kExit     ? Json(ending.status)
           : ending.kind == EndKind::kSignal ? Json(128 + ending.status)
                                             : Json();
}

bool has_dropped_start(const query::ProcessFamily& family) {
    return std::ranges::any_of(family.images, &query::ProcessImage::has_dropped_start);
}

void print_as_json(const store::Trace& trace, const query::ProcessFamily& family,
                   const query::CombinedPeak& peak) {
    Json processes = Json::array();
    for (const query::ProcessImage& image : family.images) {
        const std::optional<uint64_t> private_bytes = query::peak_private_bytes(image);
        processes.push(Json::object(
            {{"pid", image.process.pid},
             {"parent_pid", image.process.parent_pid},
             {"command", absl::StrJoin(image.process.command, " ")},
             {"trace", image.path},
             {"peak_bytes", image.peak_bytes},
             {"peak_resident_bytes", image.peak_resident_bytes ? Json(*image.peak_resident_bytes) : Json()},
             {"peak_private_bytes", private_bytes ? Json(*private_bytes) : Json()},
             {"inherited_bytes", image.process.inherited_bytes},
             {"start", name_of(image.process.start)},
             {"start_seconds", trace.seconds(image.process.start_ticks)},
             {"end_seconds", trace.seconds(image.end_ticks)},
             {"ending", short_ending(image)},
             {"exit_status", exit_status(image)},
             {"complete", image.complete}}));
    }
    Json running = Json::array();
    for (const auto& [index, bytes, step] : peak.running) {
        running.push(Json::object({{"pid", family.images[index].process.pid},
                                   {"trace", family.images[index].path},
                                   {"bytes", bytes}}));
    }
    const std::optional<query::CombinedResident> resident = query::combined_resident(family);
    const Json answer = Json::object({{"combined_peak_bytes", peak.bytes},
                                      {"combined_peak_seconds", trace.seconds(peak.time)},
                                      {"has_dropped_start", has_dropped_start(family)},
                                      {"combined_resident_bytes", resident ? Json(resident->bytes) : Json()},
                                      {"running_at_peak", running},
                                      {"processes", processes},
                                      {"missing", family.missing},
                                      {"problems", family.problems}});
    print_json(dated_if_live(trace, answer));
}

void print_family(const store::Trace& trace, const query::ProcessFamily& family, size_t top,
                  bool with_private) {
    const std::vector<const query::ProcessImage*> shown = query::largest_images(family, top);
    constexpr auto kColumns = "{:>8} {:>9} {:>9} {:>8} {:>10} {:>10}{}  ";
    const auto private_cell = [&](std::string_view text) {
        return with_private ? fmt::format(" {:>10}", text) : "";
    };
    const auto bytes_or_dash = [](std::optional<uint64_t> bytes) {
        return bytes ? format_bytes(*bytes) : "-";
    };
    print("{}\n", styled(Style::kDim, fmt::format(kColumns, "pid", "start", "lasted", "end", "peak heap",
                                                  "peak RSS", private_cell("private")) +
                                          "command"));
    for (const query::ProcessImage* image : shown) {
        const Process& process = image->process;
        const std::string figures = fmt::format(
            kColumns, process.pid, format_seconds(trace.seconds(process.start_ticks)),
            format_seconds(trace.seconds(image->end_ticks - process.start_ticks)), short_ending(*image),
            format_bytes(image->peak_bytes), bytes_or_dash(image->peak_resident_bytes),
            private_cell(bytes_or_dash(query::peak_private_bytes(*image))));
        const std::string origin =
            process.start == StartKind::kFork
                ? fmt::format("(fork, inherited {}) ", format_bytes(process.inherited_bytes))
                : "";
        const std::string indent(2 * std::min(image->depth, kMaxIndent), ' ');
        print("{}\n", fit(figures + indent + origin + shell_words(process.command), terminal_width()));
    }
    if (shown.size() < family.images.size()) {
        print("and {} with lower peaks; --top N shows more\n",
              format_count(family.images.size() - shown.size()));
    }
}

void print_peak(const store::Trace& trace, const query::ProcessFamily& family,
                const query::CombinedPeak& peak) {
    print("\n{} at {}, with {} running\n", styled(Style::kBold, "Combined peak " + format_bytes(peak.bytes)),
          format_seconds(trace.seconds(peak.time)), counted(peak.running.size(), "process", "processes"));
    for (const auto& [index, bytes, step] :
         std::span(peak.running).first(std::min(peak.running.size(), kPeakSharesShown))) {
        print("  {:>10}  {}\n", format_bytes(bytes), printable(family.images[index].path));
    }
    if (peak.running.size() > kPeakSharesShown)
        print("  and {} more; --json lists all\n", format_count(peak.running.size() - kPeakSharesShown));
    if (has_dropped_start(family))
        print("That is the peak of what is kept. `memreel check` also counts the peaks that were dropped.\n");
    if (family.missing != 0)
        print("{}, so the combined peak may be too low.\n", query::describe_missing(family));
    for (const std::string& problem :
         std::span(family.problems).first(std::min(family.problems.size(), kProblemsShown)))
        warn("left out: " + problem);
    if (family.problems.size() > kProblemsShown)
        warn(fmt::format("left out: {} more; --json lists all",
                         format_count(family.problems.size() - kProblemsShown)));
}

int run(const ProcessesArguments& options) {
    const OpenedTrace trace(options.trace);
    const auto [family, peak, end_ticks] = with_progress(
        "Reading traces",
        [&](const query::Progress& progress) { return query::process_tree_of(trace, progress); });
    if (options.json) {
        print_as_json(trace, family, peak);
    } else {
        const std::optional<query::CombinedResident> resident = query::combined_resident(family);
        print_family(trace, family, options.top, resident.has_value());
        print_peak(trace, family, peak);
        if (resident) {
            print("\n{} at {}, with shared pages counted once. The sum of RSS reaches {}.\n",
                  styled(Style::kBold, "Resident together about " + format_bytes(resident->bytes)),
                  format_seconds(trace.seconds(resident->time)), format_bytes(resident->rss_sum));
        }
    }
    return kExitSuccess;
}

}  // namespace

Command processes_command() {
    auto options = std::make_shared<ProcessesArguments>();
    return {
        .name = "processes",
        .summary = "Show the recorded process tree, with each peak and the combined one",
        .examples = {"memreel processes make.reel"},
        .parameters = {options->trace.file(),
                       option("--top", "N", "Show only this many processes, those with the highest peaks",
                              options->top),
                       json_flag(options->json), options->trace.logread()},
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
