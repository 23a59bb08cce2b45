#include "collector/trace_files.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "store/trace.hpp"

namespace memreel::collector {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxProgramNameLength = 48;

// Safe to paste into a shell.
std::string file_name_for(const std::string& program) {
    std::string name = fs::path(program).filename().string().substr(0, kMaxProgramNameLength);
    for (char& letter : name) {
        if (!absl::ascii_isalnum(letter) && letter != '.' && letter != '+' && letter != '-') letter = '_';
    }
    return name.empty() || name[0] == '.' || name[0] == '-' ? "_" + name : name;
}

// `number` is where to start, and becomes the one that was chosen.
std::string first_unused(const std::string& stem, int& number) {
    for (;; ++number) {
        std::string path = number == 1 ? stem + ".reel" : fmt::format("{}-{}.reel", stem, number);
        if (access(path.c_str(), F_OK) != 0) return path;
    }
}

}  // namespace

TraceFiles::TraceFiles(std::string path)
    : path_(std::move(path)),
      stem_(absl::StripSuffix(path_, ".reel")),
      existed_(access(path_.c_str(), F_OK) == 0) {
    std::error_code ignored;
    if (fs::is_other(path_, ignored)) throw Error("cannot write a trace to {}: not a regular file", path_);
    first_ = std::make_unique<store::FileSink>(File(path_, O_RDWR | O_CREAT));
    // Thousands of them take seconds to read, for which a program that has been started would not wait.
    stale_ = find_stale();
}

TraceFiles::~TraceFiles() {
    if (!begun_ && !existed_) unlink(path_.c_str());
}

std::string TraceFiles::unused_path(const std::string& program) {
    int number = 1;
    return first_unused(file_name_for(program), number);
}

std::string TraceFiles::stem_of(const Process& process) const {
    return fmt::format("{}.{}.{}", stem_, file_name_for(process.executable), process.pid);
}

// Only a trace that still has the name that a recording to this path gave it.
bool TraceFiles::is_stale(const std::string& path) const {
    try {
        if (store::FileSink::has_writer(File(path, O_RDONLY | O_NONBLOCK))) return false;
        const Process process = store::Trace(path).process();
        absl::string_view rest = path;
        if (process.start == StartKind::kLaunch || !absl::ConsumePrefix(&rest, stem_of(process)))
            return false;
        if (absl::ConsumePrefix(&rest, "-")) rest.remove_prefix(rest.find_first_not_of("0123456789"));
        return rest == ".reel";
    } catch (const Error&) {
        return false;
    }
}

void TraceFiles::begin() {
    begun_ = true;
    if (existed_) first_->truncate(0);
    try {
        // So that the file opens, however early the collector dies.
        first_->write_at(0, store::bytes_of(store::FileHeader{}));
    } catch (const Error&) {
        // The trace's own writer meets the same failure, and reports it.
    }
    for (const std::string& path : std::exchange(stale_, {})) unlink(path.c_str());
}

std::vector<std::string> TraceFiles::find_stale() const {
    std::vector<std::string> stale;
    const std::string folder = stem_.substr(0, stem_.rfind('/') + 1);
    std::error_code ignored;
    for (const fs::path& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
        const std::string path = folder + entry.filename().string();
        if (path != path_ && path.starts_with(stem_ + ".") && path.ends_with(".reel") && is_stale(path)) {
            stale.push_back(path);
        }
    }
    return stale;
}

Destination::Output TraceFiles::open(const Process& process) {
    if (process.start == StartKind::kLaunch) return {path_, std::move(first_)};
    // Images with the same pid are opened one after the other.
    const std::string stem = stem_of(process);
    std::unique_lock lock(mutex_);
    int number = last_numbers_.contains(stem) ? last_numbers_[stem] : 1;
    std::string path = first_unused(stem, number);
    if (number > 1) last_numbers_[stem] = number;
    lock.unlock();
    return {path, std::make_unique<store::FileSink>(File(path, O_RDWR | O_CREAT | O_EXCL))};
}

}  // namespace memreel::collector
