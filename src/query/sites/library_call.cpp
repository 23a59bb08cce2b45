// What a site called when it allocated. Python's decorators and imports need more care than native calls.

#include <algorithm>
#include <filesystem>

#include "query/sites/python_origins.hpp"
#include "query/sites/stacks.hpp"

namespace memreel::query {
namespace {

// `pandas` for .../site-packages/pandas/__init__.py, and `os` for `<frozen os>`.
std::string module_of_python_file(std::string_view file) {
    constexpr std::string_view kFrozen = "<frozen ";
    if (file.starts_with(kFrozen))
        return std::string(file.substr(kFrozen.size(), file.size() - kFrozen.size() - 1));
    const std::filesystem::path path(file);
    return path.stem() == "__init__" ? path.parent_path().filename() : path.stem();
}

}  // namespace

std::string SiteNames::library_call_name(StackId stack) {
    const FrameFilter::Call site = filter_.allocation_site(stack);
    const store::FrameConverter& frames = trace_.frames();
    if (site.stack == StackId::kEmpty || !is_python_frame(trace_, catalog_[site.stack].frame))
        return frames[library_call(stack).function];
    // The outermost of each, inside the site. A decorator's `wrapper` says less than the function that it
    // wraps.
    std::string_view function;
    std::string_view module_file;
    bool is_import = false;
    for (FrameFilter::Call call = filter_.innermost(stack); call != site; call = filter_.caller_of(call)) {
        if (!frames.has_symbol(catalog_[call.stack].frame)) continue;
        const std::string& name = frames[filter_.location(call).function];
        const std::string& file = frames[filter_.location(call).file];
        if (name == "<module>") module_file = file;
        if (function.empty() || name.find(".<locals>.") == std::string::npos) function = name;
        is_import = file.starts_with("<frozen importlib");
    }
    if (!is_import) return std::string(function);
    return module_file.empty() ? "import" : "import " + module_of_python_file(module_file);
}

}  // namespace memreel::query
