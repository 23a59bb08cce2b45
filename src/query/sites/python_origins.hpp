#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "names/origin.hpp"
#include "store/trace.hpp"

namespace memreel::query {

bool is_python_frame(const store::Trace& trace, FrameId frame);

// Whose code the frames of a Python program are. With these origins the usual rule, the innermost function of
// the highest rank, names the innermost line of the user's own code. Packages are dependencies, while the
// standard library and all installed extension modules are foundation. So a program that is itself installed
// as a package is still named by lines of Python.
class PythonOrigins {
public:
    explicit PythonOrigins(const store::Trace& trace);

    // For a Python frame.
    names::Origin of_source(std::string_view file) const;
    // For a binary. Nothing unless it belongs to the trace's Python installation.
    std::optional<names::Origin> of_module(const std::string& path) const;

private:
    bool has_python_ = false;
    bool runs_strings_ = false;   // its code may have no file, as with `python -c` or in a host
    std::string library_folder_;  // PREFIX/lib/, where conda keeps the libraries that packages need
};

}  // namespace memreel::query
