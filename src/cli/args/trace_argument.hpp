#pragma once

#include "base/json.hpp"
#include "cli/args/command.hpp"
#include "cli/text/terminal.hpp"
#include "query/seek/progress.hpp"
#include "store/trace.hpp"

namespace memreel::cli {

// The trace that a command is about. List both file() and logread() among its parameters.
struct TraceArgument {
    std::string path;
    bool log_reads = false;

    Parameter file() { return positional("FILE", "The trace, or the folder of a recording", path); }
    Parameter logread() {
        return flag("--logread", "Write what was read of the trace to FILE.log", log_reads);
    }

    // A folder stands for the first trace of the latest recording in it.
    std::string file_path() const;
    std::shared_ptr<const store::Storage> storage() const;
};

// Warns if the trace is not the whole recording, so that no answer passes for more than it is.
class OpenedTrace : public store::Trace {
public:
    explicit OpenedTrace(const TraceArgument& argument);
};

// If the trace is still being recorded, adds `current_until_seconds`: the answer has every event up to then.
Json dated_if_live(const store::Trace& trace, Json answer);

inline Parameter json_flag(bool& target) { return flag("--json", "Print JSON, with exact figures", target); }

inline Parameter heap_option(std::string& target) {
    return option("--heap", "NAME", "Only this heap; `mmap` is the address space", target);
}

inline Parameter wrapper_option(std::vector<std::string>& target) {
    return option("--wrapper", "NAME",
                  "Name sites by the caller of this function, file:PATH or module:NAME; * is a wildcard",
                  target);
}

inline constexpr const char* kTimeForms =
    "start, end, peak, 1.5s, end-10min, 14:05:30, @EVENTS, mark:NAME or mark:NAME:3";

// Returns `ask(progress)`, and shows a progress bar while it runs.
template <class Ask>
auto with_progress(std::string label, Ask ask) {
    ProgressBar bar(std::move(label));
    return ask(query::Progress(std::ref(bar)));
}

}  // namespace memreel::cli
