#include "collector/trace_files.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include <absl/strings/str_replace.h>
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

constexpr std::string_view kPidPlaceholder = "%p";

std::string with_pid(const std::string& pattern, uint32_t pid) {
    return absl::StrReplaceAll(pattern, {{std::string(kPidPlaceholder), std::to_string(pid)}});
}

void make_folder(const std::string& folder) {
    std::error_code error;
    if (!folder.empty()) fs::create_directories(folder, error);
    if (error) throw Error("cannot create the folder {}: {}", folder, error.message());
    const std::string named = folder.empty() ? "." : folder;
    if (access(named.c_str(), W_OK | X_OK) != 0) throw errno_error("cannot write to the folder {}", named);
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

TraceFilesByPid::TraceFilesByPid(std::string folder, std::string name)
    : folder_(std::move(folder)), name_(std::move(name)) {
    // A part of the path that has the pid in it can be made only once the program runs.
    make_folder(folder_.substr(0, folder_.rfind('/', folder_.find(kPidPlaceholder)) + 1));
}

Destination::Output TraceFilesByPid::open(const Process& process) {
    const std::lock_guard lock(mutex_);
    // Relatives find each other only within one folder, so that is named by the first process.
    if (folder_.find(kPidPlaceholder) != std::string::npos)
        make_folder(folder_ = with_pid(folder_, process.pid));
    std::string name = with_pid(name_, process.pid);
    if (name.empty()) {
        name = fmt::format("{}.{}.reel", file_name_for(process.executable), process.pid);
    } else if (name == name_ && process.start != StartKind::kLaunch) {
        // Only the folder has the pid, so this name is the first trace's alone.
        name = fmt::format("{}.{}.{}.reel", std::string(absl::StripSuffix(name, ".reel")),
                           file_name_for(process.executable), process.pid);
    }
    // A process that runs another program keeps its pid, and so does a container that is started again.
    const std::string ending = name.ends_with(".reel") ? ".reel" : "";
    const std::string stem = folder_ + name.substr(0, name.size() - ending.size());
    const auto known = last_numbers_.find(stem);
    for (int number = known != last_numbers_.end() ? known->second : 1;; ++number) {
        const std::string path = number == 1 ? stem + ending : fmt::format("{}-{}{}", stem, number, ending);
        try {
            File file(path, O_RDWR | O_CREAT | O_EXCL);
            if (number > 1) last_numbers_[stem] = number;
            return {path, std::make_unique<store::FileSink>(std::move(file))};
        } catch (const Error&) {
            // Containers that share the folder may all want the same name at once.
            std::error_code ignored;
            if (!fs::exists(fs::symlink_status(path, ignored))) throw;
        }
    }
}

std::unique_ptr<Destination> open_trace_files(const std::string& output) {
    std::error_code ignored;
    if (output.ends_with('/')) return std::make_unique<TraceFilesByPid>(output, "");
    if (fs::is_directory(output, ignored)) return std::make_unique<TraceFilesByPid>(output + "/", "");
    if (output.find(kPidPlaceholder) == std::string::npos) return std::make_unique<TraceFiles>(output);
    const size_t name_at = output.rfind('/') + 1;
    return std::make_unique<TraceFilesByPid>(output.substr(0, name_at), output.substr(name_at));
}

}  // namespace memreel::collector
