#include "query/sites/python_origins.hpp"

#include <algorithm>
#include <filesystem>

#include "names/pattern.hpp"

namespace memreel::query {
namespace {

constexpr std::string_view kPythonPackageFolders[] = {"/site-packages/", "/dist-packages/", ".egg/", ".whl/"};
constexpr std::string_view kPythonStandardFolders[] = {"/lib/python3.*/", "/lib64/python3.*/",
                                                       "/python3*.zip/", "^<frozen "};

bool lies_in(std::span<const std::string_view> folders, std::string_view path) {
    return std::ranges::any_of(folders,
                               [&](std::string_view each) { return names::matches_pattern(each, path); });
}

// A script such as venv/bin/black only starts a package.
bool is_launcher_script(const std::filesystem::path& file) {
    return file.parent_path().filename() == "bin" && file.extension() != ".py";
}

}  // namespace

bool is_python_frame(const store::Trace& trace, FrameId frame) {
    const std::span<const Module> modules = trace.frames().modules();
    const size_t module = index_of(trace.catalog()[frame].module);
    return module < modules.size() && modules[module].kind == ModuleKind::kPython;
}

PythonOrigins::PythonOrigins(const store::Trace& trace) {
    const std::span<const Module> modules = trace.frames().modules();
    has_python_ = std::ranges::count(modules, ModuleKind::kPython, &Module::kind) != 0;
    if (!has_python_) return;
    const bool is_embedded =
        !std::filesystem::path(trace.process().executable).filename().native().starts_with("python");
    runs_strings_ = is_embedded || std::ranges::count(trace.process().command, "-c") != 0;
    for (const Module& module : modules) {
        // The interpreter is PREFIX/bin/python3, or PREFIX/lib/libpython3.so.
        const std::filesystem::path path = std::filesystem::path(module.path).lexically_normal();
        const std::string name = path.filename();
        if (name.starts_with("python") || name.starts_with("libpython"))
            library_folder_ = path.parent_path().parent_path() / "lib/";
    }
}

names::Origin PythonOrigins::of_source(std::string_view file) const {
    if (lies_in(kPythonPackageFolders, file)) return names::Origin::kDependency;
    if (lies_in(kPythonStandardFolders, file)) return names::Origin::kFoundation;
    // Otherwise `<string>` is generated code, such as the methods of a dataclass.
    if (file == "<string>") return runs_strings_ ? names::Origin::kOwn : names::Origin::kFoundation;
    // Only `[interpreter]` has no file.
    return file.empty() || is_launcher_script(file) ? names::Origin::kDependency : names::Origin::kOwn;
}

std::optional<names::Origin> PythonOrigins::of_module(const std::string& path) const {
    if (!has_python_) return std::nullopt;
    if (lies_in(kPythonPackageFolders, path) || lies_in(kPythonStandardFolders, path))
        return names::Origin::kFoundation;
    if (!library_folder_.empty() &&
        std::filesystem::path(path).lexically_normal().native().starts_with(library_folder_))
        return std::min(names::Origin::kDependency, names::origin_of_module(path));
    return std::nullopt;
}

}  // namespace memreel::query
