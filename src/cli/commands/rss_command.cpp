#include <absl/strings/str_join.h>

#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/format.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/wording.hpp"
#include "query/resident/resident.hpp"
#include "query/resident/resident_samples.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kCallersShown = 3;
// The text leaves out what has less than this part of the resident size.
constexpr uint64_t kMinShareDivisor = 200;

struct RssArguments {
    TraceArgument trace;
    std::string at = "peak";
    uint64_t top = 5;
    std::vector<std::string> wrappers;
    bool json = false;
};

Json sites_json(const store::Trace& trace, std::span<const query::ResidentMemory::Site> sites) {
    Json list = Json::array();
    for (const query::ResidentMemory::Site& site : sites) {
        list.push(Json::object({{"stack", query::functions_of(trace, site.stack)},
                                {"live_bytes", site.live_bytes},
                                {"live_blocks", site.live_blocks},
                                {"pinned_bytes", site.pinned_bytes},
                                {"untouched_bytes", site.untouched_bytes}}));
    }
    return list;
}

void print_as_json(const store::Trace& trace, const query::ResidentMemory& memory) {
    Json parts = Json::array();
    for (const query::ResidentMemory::Part& part : memory.parts) {
        Json details = Json::array();
        for (const auto& [name, stack, bytes] : part.details) {
            details.push(stack
                             ? Json::object({{"stack", query::functions_of(trace, *stack)}, {"bytes", bytes}})
                             : Json::object({{"name", name}, {"bytes", bytes}}));
        }
        parts.push(
            Json::object({{"name", query::name_of(part.kind)}, {"bytes", part.bytes}, {"details", details}}));
    }
    const auto state = [&](uint64_t PageStates::*figure) {
        return memory.states ? Json(*memory.states.*figure) : Json();
    };
    const Json answer =
        Json::object({{"resident_bytes", memory.sample.resident_bytes},
                      {"peak_resident_bytes", query::peak_resident_bytes(trace)},
                      {"unexplained_bytes", memory.unexplained_bytes},
                      {"recorder_bytes", memory.sample.recorder_bytes},
                      {"heap_bytes", memory.sample.live_bytes},
                      {"untouched_bytes", memory.untouched_bytes},
                      {"private_bytes", memory.states ? Json(*memory.private_bytes()) : Json()},
                      {"shared_bytes", state(&PageStates::shared_bytes)},
                      {"huge_page_bytes", state(&PageStates::huge_bytes)},
                      {"lazily_freed_bytes", state(&PageStates::lazily_freed_bytes)},
                      {"swapped_bytes", state(&PageStates::swapped_bytes)},
                      {"seconds", trace.seconds(memory.sample.time)},
                      {"asked_seconds", trace.seconds(memory.asked)},
                      {"parts", parts},
                      {"pinning", sites_json(trace, memory.pinning)},
                      {"untouched", sites_json(trace, memory.untouched)},
                      {"remedies", memory.remedies},
                      {"caveats", memory.caveats}});
    print_json(dated_if_live(trace, answer));
}

class Text {
public:
    Text(const store::Trace& trace, const query::ResidentMemory& memory, const RssArguments& options)
        : trace_(trace), memory_(memory), names_(trace, options.wrappers), top_(options.top) {}

    void heading() const {
        const Ticks asked = memory_.asked;
        const ResidencySummary& sample = memory_.sample;
        const Ticks distance = std::max(sample.time, asked) - std::min(sample.time, asked);
        print("{} resident at {}, with {} live in the heap\n",
              styled(Style::kBold, format_bytes(sample.resident_bytes)), when(sample.time),
              format_bytes(sample.live_bytes));
        if (distance != 0)
            print("The sample is {} {} the time asked for.\n", when(distance),
                  sample.time > asked ? "after" : "before");
        const ResidencySummary& largest = query::largest_sample(trace_);
        if (largest.program_bytes() > sample.program_bytes() + sample.program_bytes() / 8) {
            print("The largest is {} at {}: see --at rss-peak.\n", format_bytes(largest.resident_bytes),
                  when(largest.time));
        }
        if (query::samples_miss_peak(trace_))
            print("The kernel saw a peak of {}, between two samples{}.\n",
                  format_bytes(query::peak_resident_bytes(trace_)),
                  trace_.dropped() ? " or in the part that was dropped" : "");
        print("\n");
    }

    void parts() {
        for (const query::ResidentMemory::Part& part : memory_.parts) {
            share_line(part.bytes, fmt::format("{}{}", query::name_of(part.kind),
                                               part.count > 1 ? fmt::format(" ({})", part.count) : ""));
            const auto details = first(part.details);
            const std::vector<std::string> labels = labels_of(details);
            for (size_t i = 0; i < details.size() && matters(details[i].bytes); ++i) {
                const auto& [name, stack, bytes] = details[i];
                const size_t room = terminal_width() - 34;
                print("{:>31}   {}\n", format_bytes(bytes),
                      stack ? fit(labels[i], room) : fit_end(printable(name), room));
            }
        }
        share_line(memory_.unexplained_bytes, "unexplained");
    }

    void states() const {
        if (!memory_.states) return;
        print("\n{}\n", styled(Style::kBold, "The same pages by their state"));
        share_line(*memory_.private_bytes(), "private to this process");
        share_line(memory_.states->shared_bytes, "shared with other processes");
        if (memory_.states->huge_bytes != 0)
            share_line(memory_.states->huge_bytes, "in transparent huge pages");
        if (memory_.states->lazily_freed_bytes != 0)
            share_line(memory_.states->lazily_freed_bytes,
                       "freed lazily: the kernel takes them when it needs to");
        if (memory_.states->swapped_bytes != 0)
            print("{:>11} {:>6}  more are swapped out\n", format_bytes(memory_.states->swapped_bytes), "");
    }

    void sites(std::string_view title, std::string_view column,
               std::span<const query::ResidentMemory::Site> sites,
               uint64_t query::ResidentMemory::Site::*figure) {
        if (sites.empty() || !matters(sites.front().*figure)) return;
        print("\n{}\n{}\n", styled(Style::kBold, title),
              styled(Style::kDim, fmt::format("{:>11} {:>11} {:>11}", column, "live", "blocks")));
        const std::vector<std::string> labels = labels_of(sites.first(std::min(sites.size(), top_)));
        for (size_t i = 0; i < labels.size(); ++i) {
            const query::ResidentMemory::Site& site = sites[i];
            print("{:>11} {:>11} {:>11}  {}\n", format_bytes(site.*figure), format_bytes(site.live_bytes),
                  format_count(site.live_blocks), fit(labels[i], terminal_width() - 37));
        }
    }

    static void paragraphs(std::string_view title, const std::vector<std::string>& texts) {
        if (!texts.empty()) print("\n{}\n", styled(Style::kBold, title));
        for (const std::string& text : texts) {
            for (const std::string& line : wrap(printable(text), terminal_width() - 2)) print("  {}\n", line);
        }
    }

private:
    std::string when(Ticks time) const { return format_seconds(trace_.seconds(time)); }
    bool matters(uint64_t bytes) const { return bytes >= memory_.sample.resident_bytes / kMinShareDivisor; }
    std::span<const query::ResidentMemory::Detail> first(
        std::span<const query::ResidentMemory::Detail> details) const {
        return details.first(std::min(details.size(), top_));
    }
    template <class Row>
    std::vector<std::string> labels_of(std::span<const Row> rows) {
        std::vector<std::string> labels;
        for (const std::vector<store::Location>& callers :
             names_.distinct_callers(query::stacks_of(rows), kCallersShown))
            labels.push_back(absl::StrJoin(describe_callers(trace_, callers), " ← "));
        return labels;
    }
    void share_line(uint64_t bytes, std::string_view name) const {
        print("{:>11} {:>6}  {}\n", format_bytes(bytes), format_percent(bytes, memory_.sample.resident_bytes),
              name);
    }

    const store::Trace& trace_;
    const query::ResidentMemory& memory_;
    query::SiteNames names_;
    size_t top_;
};

int run(const RssArguments& options) {
    const OpenedTrace trace(options.trace);
    const query::ResidentMemory memory =
        with_progress("Laying blocks over pages", [&](const query::Progress& progress) {
            return query::resident_memory_of(trace, {options.at}, progress);
        });
    if (options.json) {
        print_as_json(trace, memory);
        return kExitSuccess;
    }
    Text text(trace, memory, options);
    text.heading();
    text.parts();
    text.states();
    text.sites("Sites that pin pages", "pinned", memory.pinning, &query::ResidentMemory::Site::pinned_bytes);
    text.sites("Allocated but not resident (never touched, or swapped out)", "untouched", memory.untouched,
               &query::ResidentMemory::Site::untouched_bytes);
    Text::paragraphs("What may help", memory.remedies);
    Text::paragraphs("Not seen", memory.caveats);
    return kExitSuccess;
}

}  // namespace

Command rss_command() {
    auto options = std::make_shared<RssArguments>();
    return {
        .name = "rss",
        .summary = "Say where the resident memory is, and whose it is",
        .examples = {"memreel rss app.reel", "memreel rss app.reel --at end"},
        .parameters =
            {
                options->trace.file(),
                option("--at", "T", fmt::format("Use the sample nearest to this: rss-peak, {}", kTimeForms),
                       options->at),
                option("--top", "N", "How many sites and files each list shows", options->top),
                wrapper_option(options->wrappers),
                json_flag(options->json),
                options->trace.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
