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

    // `function` must be demangled. With GCC's -g1, inlined functions have no namespace, so those of the C++
    // library are recognised by `file` instead.
    bool contains(std::string_view function, std::string_view file = {}) const;

private:
    std::vector<std::string> extra_;  // anchored at both ends
};

}  // namespace memreel::names
