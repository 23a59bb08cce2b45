#include "query/graph/typed_snapshot.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "names/short_name.hpp"

namespace memreel::query {
namespace {

std::string_view without_folder(std::string_view path) { return path.substr(path.find_last_of("/\\") + 1); }

}  // namespace

void TypedSnapshot::note_missing_types(const std::string& problem) {
    // The debug information of these is rarely installed, and their few blocks are not the user's to change.
    if (problem.empty() || problem.find("/libstdc++.so") != problem.npos ||
        problem.find("/libc.so") != problem.npos)
        return;
    const std::string caveat =
        fmt::format("Some blocks are named by symbols and sites, not by members and types ({}).", problem);
    if (std::ranges::find(chosen.caveats, caveat) == chosen.caveats.end()) chosen.caveats.push_back(caveat);
}

std::string TypedSnapshot::name_of_root(size_t position, bool with_thread_id) const {
    const Root& root = graph.roots[position];
    std::string thread = with_thread_id ? fmt::format("thread {}", index_of(root.thread)) : "thread";
    if (!root.thread_name.empty()) thread += fmt::format(" ({})", root.thread_name);
    std::string name = absl::StrReplaceAll(root.name, {{"(anonymous namespace)::", ""}, {"[abi:cxx11]", ""}});
    // A static variable of a function has all its parameters in its name.
    if (root.kind != RootKind::kMapping && name.find(")::") != name.npos) name = names::short_name(name);
    switch (root.kind) {
        case RootKind::kVariable:
            return !name.empty() ? name
                                 : fmt::format("data of {}", without_folder(graph.modules[root.module].path));
        case RootKind::kThreadStorage: return !name.empty() ? name : "storage of " + thread;
        case RootKind::kStack: return "stack of " + thread;
        case RootKind::kRegisters: return "registers of " + thread;
        case RootKind::kMapping: return name.empty() ? "anonymous mappings" : "mapping of " + name;
        default: return !name.empty() ? name : "dynamic loader";
    }
}

std::string TypedSnapshot::name_of_site(SiteId site) {
    const store::FrameConverter& frames = trace.frames();
    const store::Location location = names.allocation_site(trace.catalog()[site].stack);
    if (location.function == store::NameId::kNone) return "[no stack]";
    std::string function = names::short_name(frames[location.function]);
    if (frames[location.file].empty()) return function;
    return fmt::format("{} ({}:{})", function, without_folder(frames[location.file]), location.line);
}

}  // namespace memreel::query
