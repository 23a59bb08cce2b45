#include "cli/args/trace_argument.hpp"

#include <filesystem>
#include <mutex>

#include "cli/malloc_tuning.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
#include "memtrace/import.hpp"
#include "model/sampling.hpp"

namespace memreel::cli {

std::shared_ptr<const store::Storage> TraceArgument::storage() const {
    static std::once_flag prepared;
    std::call_once(prepared, tune_malloc_for_query);
    try {
        return log_reads ? store::with_read_log(store::open_storage(path)) : store::open_storage(path);
    } catch (const Error&) {
        const memtrace::Format format = memtrace::recognise(path);
        if (format == memtrace::Format::kOther) throw;
        const std::string output = std::filesystem::path(path).replace_extension(
            path.ends_with(".reel") ? ".imported.reel" : ".reel");
        throw Error("{} is a MemTrace {}. Import it first: memreel import {} -o {}", path,
                    format == memtrace::Format::kFile ? "file" : "stream", shell_word(path),
                    shell_word(output));
    }
}

OpenedTrace::OpenedTrace(const TraceArgument& argument) : store::Trace(argument.storage()) {
    if (const std::string why = why_incomplete(*this); !why.empty()) {
        warn(fmt::format("{} is incomplete: {}", path(), why));
    }
    if (process().sample_gap != 0) warn(fmt::format("{} is sampled: {}", path(), describe_sampling(*this)));
}

std::string describe_sampling(const store::Trace& trace) {
    const uint64_t gap = trace.process().sample_gap;
    const auto error_of = [&](uint64_t bytes) {
        return fmt::format("{} of {}", format_percent(sampling_error(gap, bytes), bytes),
                           format_bytes(bytes));
    };
    return fmt::format(
        "about one block for every {} allocated was kept. Figures are estimates, with a standard error of up "
        "to {} and {}",
        format_bytes(gap), error_of(16 * gap), error_of(2048 * gap));
}

std::string why_incomplete(const store::Trace& trace) {
    const store::Tail& tail = trace.storage().tail();
    const std::string until = format_seconds(trace.seconds(trace.duration()));
    if (tail.kind == store::Tail::Kind::kDamaged) {
        return fmt::format("it is damaged at byte {}, and only what comes before is used ({})", tail.offset,
                           tail.problem);
    }
    if (!trace.ending()) {
        return fmt::format("it {}, and ends at {}",
                           tail.has_writer ? "is still being recorded" : "was cut short", until);
    }
    if (trace.ending()->lost_events > 0)
        return "the recording lost " + counted(trace.ending()->lost_events, "event");
    if (!trace.complete())
        return fmt::format("the recording was stopped at {}, before the program ended", until);
    if (!tail.has_writer && store::is_cut(trace.storage()))
        return "it was cut short after the last event, and may lack symbols";
    return "";
}

}  // namespace memreel::cli
