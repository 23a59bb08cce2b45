#include "net/trace_folder.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fcntl.h>
#include <fmt/chrono.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <optional>

#include "base/error.hpp"

namespace memreel::net {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxNameLength = 48;
constexpr size_t kRememberedStems = 1024;

std::string sanitized_name(std::string_view executable) {
    std::string name(executable.substr(executable.find_last_of("/\\") + 1));
    if (absl::EndsWithIgnoreCase(name, ".exe")) name.resize(name.size() - 4);
    name.resize(std::min(name.size(), kMaxNameLength));
    for (char& letter : name) {
        const bool inner_sign = &letter != name.data() && (letter == '.' || letter == '-' || letter == '+');
        if (!absl::ascii_isalnum(letter) && !inner_sign) letter = '_';
    }
    return name.empty() ? "client" : name;
}

bool is_taken(const std::string& path) {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(path, ignored));
}

}  // namespace

TraceFolder::TraceFolder(std::string path) : path_(std::move(path)) {
    std::error_code error;
    fs::create_directories(path_, error);
    if (error) throw Error("cannot use the folder {}: {}", path_, error.message());
    if (::access(path_.c_str(), W_OK | X_OK) != 0) throw errno_error("cannot write in the folder {}", path_);
}

std::string TraceFolder::find_path(std::string_view executable, time_t start,
                                   const std::function<bool(const std::string&)>& take) {
    const std::string stem =
        fmt::format("{}-{:%Y%m%d-%H%M%S}", sanitized_name(executable), fmt::localtime(start));
    const std::lock_guard lock(mutex_);
    if (numbers_used_.size() > kRememberedStems) numbers_used_.clear();
    for (uint64_t& number = numbers_used_[stem];;) {
        const std::string name = ++number == 1 ? stem + ".reel" : fmt::format("{}-{}.reel", stem, number);
        std::string path = path_ == "." ? name : (fs::path(path_) / name).string();
        if (!is_taken(path) && take(path)) return path;
    }
}

File TraceFolder::create(std::string_view executable, time_t start) {
    std::optional<File> file;
    find_path(executable, start, [&](const std::string& path) {
        try {
            file.emplace(path, O_RDWR | O_CREAT | O_EXCL);
        } catch (const Error&) {
            if (!is_taken(path)) throw;
        }
        return file.has_value();
    });
    return std::move(*file);
}

std::string TraceFolder::rename(const std::string& path, std::string_view executable, time_t start) {
    bool renamed = false;
    const std::string found = find_path(executable, start, [&](const std::string& to) {
        renamed = ::renameat2(AT_FDCWD, path.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0;
        return renamed || errno != EEXIST;
    });
    return renamed ? found : path;
}

}  // namespace memreel::net
