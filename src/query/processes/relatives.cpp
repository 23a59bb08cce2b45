#include "query/processes/relatives.hpp"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include <filesystem>
#include <map>
#include <utility>

namespace memreel::query {
namespace {

// The path up to the file's name, as the user gave it, so that the relatives' paths look alike.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// `record -o app.reel` names a child's trace app.PROGRAM.PID.reel or app.PROGRAM.PID-2.reel.
bool is_named_like_a_child(absl::string_view name, const std::string& stem) {
    if (!absl::ConsumePrefix(&name, stem + ".") || !absl::ConsumeSuffix(&name, ".reel")) return false;
    const size_t dot = name.find_last_not_of("0123456789-");
    return dot != absl::string_view::npos && name[dot] == '.' && dot + 1 < name.size();
}

// Traces that have no image numbers are matched by pid.
bool may_be_parent(const Process& parent, const Process& child) {
    if (parent.recording != child.recording) return false;
    if (child.parent_image != 0) return parent.image == child.parent_image;
    return parent.pid == child.parent_pid && parent.start_ticks <= child.start_ticks;
}

}  // namespace

Relatives find_relatives(const store::Trace& trace, Candidates candidates, const Progress& progress) {
    Relatives relatives;
    if (trace.process().recording == 0) return relatives;
    const std::string folder = folder_of(trace.path());
    const std::string own_name = trace.path().substr(folder.size());
    const std::string stem = own_name.substr(0, own_name.find('.'));

    std::vector<std::string> names;
    std::error_code error;
    const std::filesystem::directory_iterator entries(folder.empty() ? "." : folder, error);
    if (error)
        relatives.problems.push_back(
            fmt::format("cannot list the folder of {}: {}", trace.path(), error.message()));
    for (const std::filesystem::directory_entry& entry : entries) {
        std::string name = entry.path().filename().string();
        // The first trace has whatever name was given with -o, and the others begin with that name.
        const bool named_like_a_trace = name == stem || absl::EndsWithIgnoreCase(name, ".reel");
        const bool wanted = named_like_a_trace == (candidates == Candidates::kNamedLikeTraces);
        if (wanted && name != own_name && entry.is_regular_file(error)) names.push_back(std::move(name));
    }
    std::ranges::sort(names);

    for (size_t index = 0; index < names.size(); ++index) {
        const std::string path = folder + names[index];
        try {
            const store::Trace head(store::open_first_section(path));
            if (head.storage().sections().empty()) throw Error("{} does not say what process it is of", path);
            if (head.process().recording == trace.process().recording)
                relatives.found.push_back({path, head.process()});
        } catch (const Error& cause) {
            if (is_named_like_a_child(names[index], stem)) relatives.problems.emplace_back(cause.what());
        }
        report_progress(progress, index, names.size());
    }
    return relatives;
}

FolderChoice first_trace_in(const std::string& folder) {
    std::error_code error;
    const std::filesystem::directory_iterator entries(folder, error);
    if (error) throw Error("cannot list {}: {}", folder, error.message());
    std::vector<Relatives::Found> traces;
    for (const std::filesystem::directory_entry& entry : entries) {
        const std::string path = entry.path().string();
        if (!absl::EndsWithIgnoreCase(path, ".reel") || !entry.is_regular_file(error)) continue;
        try {
            traces.push_back({path, store::Trace(store::open_first_section(path)).process()});
        } catch (const Error&) {
            // If it belongs to the recording that is chosen, a query about the whole of that names it.
        }
    }
    if (traces.empty()) throw Error("{} is a directory with no trace in it", folder);

    // An imported trace has no id, and is a recording by itself.
    std::map<std::pair<uint64_t, std::string>, const Relatives::Found*> firsts;
    for (const Relatives::Found& trace : traces) {
        const uint64_t id = trace.process.recording;
        const Relatives::Found*& first = firsts[{id, id == 0 ? trace.path : ""}];
        const auto order = [](const Relatives::Found& found) {
            return std::tuple(found.process.start != StartKind::kLaunch, found.process.start_ticks,
                              found.path);
        };
        if (first == nullptr || order(trace) < order(*first)) first = &trace;
    }
    const auto latest = std::ranges::max_element(
        firsts, {}, [](const auto& entry) { return entry.second->process.start_unix_microseconds; });
    return {latest->second->path, firsts.size()};
}

std::unique_ptr<store::Trace> open_parent(const store::Trace& child) {
    const Process& process = child.process();
    // Only the file name is used, since the trace may be a stranger's.
    const std::string named =
        folder_of(child.path()) + std::filesystem::path(process.parent_trace).filename().string();
    std::string problem = named + " is of another recording";
    try {
        auto parent = std::make_unique<store::Trace>(named);
        const Process& found = parent->process();
        if (found.recording == process.recording && found.image == process.parent_image) return parent;
    } catch (const Error& cause) {
        problem = cause.what();
    }

    for (const Candidates candidates : {Candidates::kNamedLikeTraces, Candidates::kOtherFiles}) {
        std::vector<Relatives::Found> found = find_relatives(child, candidates).found;
        std::erase_if(found,
                      [&](const Relatives::Found& other) { return !may_be_parent(other.process, process); });
        // Of the programs that one pid has run, the last before the fork is the parent.
        const auto latest = std::ranges::max_element(
            found, {}, [](const Relatives::Found& other) { return other.process.start_ticks; });
        if (latest != found.end()) return std::make_unique<store::Trace>(latest->path);
    }
    throw Error("{}", problem);
}

}  // namespace memreel::query
