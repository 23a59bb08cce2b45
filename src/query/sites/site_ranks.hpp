#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <utility>
#include <vector>

#include "names/origin.hpp"
#include "names/wrappers.hpp"
#include "query/sites/python_origins.hpp"
#include "store/trace.hpp"

namespace memreel::query {

// How well a function would name a site. The innermost function of the highest rank in a stack does.
enum class SiteRank : uint8_t {
    kWrapper,  // it only passes the request on
    kKeeper,   // the runtime keeps the block for itself, so no caller is to blame: see ends_search()
    kUnnamedFoundation,  // the ranks from here on follow names::Origin
    kFoundation,
    kUnnamed,
    kDependency,
    kOwn,
};

// Whether callers of a function with this rank need not be looked at.
constexpr bool ends_search(SiteRank rank) { return rank == SiteRank::kOwn || rank == SiteRank::kKeeper; }

// Ranks the functions of a trace. It remembers what it has found out about each function and module.
class SiteRanks {
public:
    // `patterns` are those of --wrapper. Each is a function's name (see names::AllocatorWrappers), or begins
    // with `file:` or `module:`. After a leading `!` it names code that is the user's own.
    SiteRanks(const store::Trace& trace, const std::vector<std::string>& patterns);

    // `location` is one of the frame's.
    SiteRank of(FrameId frame, const store::Location& location);
    // Whether the function only passes a request for memory on, as `operator new` and `xmalloc` do.
    bool is_wrapper(const store::Location& location) {
        return verdict_on(location).rank == SiteRank::kWrapper;
    }

private:
    struct Patterns {
        std::vector<std::string> functions, files, modules;
    };
    struct Verdict {
        SiteRank rank = SiteRank::kOwn;
        bool is_claimed = false;  // by a pattern with `!`
        bool is_runtime = false;  // of a module: see is_runtime_module()
        bool is_python = false;   // of a module
    };

    static Patterns sort_patterns(const std::vector<std::string>& patterns, bool claims);
    Verdict verdict_on(const store::Location& location, bool is_python = false);
    Verdict verdict_on(ModuleId module);

    const store::Trace& trace_;
    PythonOrigins python_;
    Patterns wrappers_;
    Patterns claims_;
    names::AllocatorWrappers wrapper_names_;
    names::AllocatorWrappers claimed_names_;
    absl::flat_hash_map<std::pair<store::NameId, store::NameId>, Verdict> functions_;  // by function and file
    absl::flat_hash_map<ModuleId, Verdict> modules_;
};

// Removes `file:` or `module:` from the front of a pattern, and returns whether it was there.
bool take_prefix(std::string_view& pattern, std::string_view prefix);
// Whether this is one of MemTrace's hooks, or Windows' start-up code.
bool is_memtrace_frame(std::string_view function);

}  // namespace memreel::query
