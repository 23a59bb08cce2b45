#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace memreel::names {

// Recognises the functions that only pass a request for memory on, such as `operator new` and `xmalloc`. A
// site is named by its innermost frame that is not one of them.
class AllocatorWrappers {
public:
    // `extra` has the user's --wrapper patterns. Each is a whole name, with or without namespaces and
    // parameters, in which `*` is a wildcard.
    explicit AllocatorWrappers(std::vector<std::string> extra = {});

    // `function` must be demangled. The standard libraries are recognised by `file` where that is known,
    // since inlined functions have no namespace with GCC's -g1 or rustc's line-tables-only.
    bool contains(std::string_view function, std::string_view file = {}) const;
    // Whether one of the `extra` patterns matches.
    bool is_listed(std::string_view function) const;

private:
    std::vector<std::string> extra_;  // anchored at both ends
};

}  // namespace memreel::names
