#include "collector/launch/preload.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace memreel::collector {

namespace fs = std::filesystem;

namespace {

fs::path library_folder() {
    return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/memreel";
}

}  // namespace

std::string static_link_option() {
    return shell_word(
        fmt::format("-Wl,@{0}/static.options,{0}/libmemreel-recorder.a", library_folder().string()));
}

RecorderLibrary::RecorderLibrary() {
    const fs::path library = library_folder() / kRecorderName;
    path_ = library.string();
    if (!fs::exists(library)) throw Error("the recorder is missing: there is no {}", path_);
    // The loader splits LD_PRELOAD at spaces and colons and expands `$`, so such a path needs an alias.
    if (path_.find_first_of(" :$") == std::string::npos) return;

    std::string folder = "/tmp/memreel-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) throw errno_error("cannot create a folder in /tmp");
    alias_folder_ = folder;
    // A child may run as another user.
    fs::permissions(alias_folder_, fs::perms::others_exec | fs::perms::group_exec, fs::perm_options::add);
    path_ = (alias_folder_ / library.filename()).string();
    fs::create_symlink(library, path_);
}

RecorderLibrary::~RecorderLibrary() {
    std::error_code ignored;
    if (!alias_folder_.empty()) fs::remove_all(alias_folder_, ignored);
}

}  // namespace memreel::collector
