#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace memreel::names {

// The functions that only pass a request for memory on. A site is named by its first frame, from the
// inside, that is not one of them.
class AllocatorWrappers {
public:
    // Each of `extra` is a whole name, with or without namespaces and parameters; `*` is a wildcard.
    explicit AllocatorWrappers(std::vector<std::string> extra = {});

    // `function` is demangled. `file`, if known, also reveals the C++ library's inlined functions where
    // the debug information has no namespaces (GCC's -g1).
    bool contains(std::string_view function, std::string_view file = {}) const;

private:
    std::vector<std::string> extra_;  // anchored at both ends
};

}  // namespace memreel::names
