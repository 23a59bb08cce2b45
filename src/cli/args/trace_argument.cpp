#include "cli/args/trace_argument.hpp"

#include <filesystem>
#include <mutex>

#include <set>
#include "cli/malloc_tuning.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
#include "memtrace/import.hpp"
#include "query/processes/relatives.hpp"
#include "query/seek/dropped.hpp"
#include "query/summary/attached.hpp"
#include "query/summary/coverage.hpp"

namespace memreel::cli {

std::string TraceArgument::file_path() const {
    std::error_code ignored;
    if (!std::filesystem::is_directory(path, ignored)) return path;
    const query::FolderChoice chosen = query::first_trace_in(path);
    static std::set<std::string> explained;
    if (chosen.recordings > 1 && explained.insert(path).second)
        warn(fmt::format("{} holds {} recordings; this is the latest, {}", path, chosen.recordings,
                         chosen.path));
    return chosen.path;
}

std::shared_ptr<const store::Storage> TraceArgument::storage() const {
    static std::once_flag prepared;
    std::call_once(prepared, tune_malloc_for_query);
    const std::string file = file_path();
    try {
        return log_reads ? store::with_read_log(store::open_storage(file)) : store::open_storage(file);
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
    if (const std::string why = query::why_incomplete(*this); !why.empty()) {
        warn(fmt::format("{} is incomplete: {}", path(), why));
    }
    if (dropped())
        warn(fmt::format("{} keeps only the latest events: {}", path(), query::describe_dropped(*this)));
    for (const std::string& caveat : query::caveats_of(*this, CaveatKind::kMallocNotSeen))
        warn(fmt::format("{}: {}", path(), caveat));
    if (query::lacks_old_blocks(*this))
        warn(fmt::format("{} has only the blocks that were allocated after the attach", path()));
    if (process().sample_gap != 0)
        warn(fmt::format("{} is sampled: {}", path(), query::describe_sampling(*this)));
}

Json dated_if_live(const store::Trace& trace, Json answer) {
    if (query::is_being_recorded(trace))
        answer.add("current_until_seconds", trace.seconds(trace.current_until()));
    return answer;
}

}  // namespace memreel::cli
