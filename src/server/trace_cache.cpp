#include "server/trace_cache.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.hpp"
#include "server/http/http.hpp"

namespace memreel::server {
namespace {

namespace fs = std::filesystem;

constexpr size_t kKeptOpen = 3;
constexpr auto kLookAgainAfter = std::chrono::milliseconds(500);

bool is_trace_name(std::string_view name) {
    return absl::EndsWithIgnoreCase(std::string(name), ".reel") && !name.starts_with('.') &&
           name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

// Unlike the time of the last change, it stays the same while a trace is recorded.
std::pair<int64_t, uint32_t> birth_time_of(const fs::path& path) {
    struct statx status {};
    ::statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME, &status);
    return {status.stx_btime.tv_sec, status.stx_btime.tv_nsec};
}

uint64_t recording_of(const fs::path& path) {
    return store::Trace(store::open_first_section(path)).process().recording;
}

}  // namespace

TraceCache::TraceCache(const fs::path& path) : folder_(path) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) return;
    folder_ = path.parent_path();
    main_name_ = path.filename();
    recording_ = store::Trace(path).process().recording;
}

std::vector<std::string> TraceCache::names() const {
    std::vector<std::pair<std::pair<int64_t, uint32_t>, std::string>> files;
    std::error_code error;
    const fs::directory_iterator entries(folder_ / ".", error);
    if (error) throw Error("cannot list {}: {}", folder_.string(), error.message());
    for (const fs::directory_entry& entry : entries) {
        const std::string name = entry.path().filename();
        if (is_trace_name(name) && entry.is_regular_file(error))
            files.emplace_back(birth_time_of(entry.path()), name);
    }
    std::ranges::sort(files, std::greater());
    std::vector<std::string> names(files.size());
    std::ranges::transform(files, names.begin(), [](auto& file) { return std::move(file.second); });
    return names;
}

fs::path TraceCache::path_of(const std::string& name) const {
    if (!main_name_.empty() && name == main_name_) return folder_ / name;
    if (!is_trace_name(name))
        throw Error("trace: '{}' is not the name of a .reel file, without a folder", name);
    std::error_code ignored;
    const fs::file_status status = fs::symlink_status(folder_ / name, ignored);
    if (fs::is_symlink(status)) {
        throw Refusal(Status::kForbidden,
                      fmt::format("{} is a link; name it on the command line to view it", name));
    }
    if (!fs::is_regular_file(status))
        throw Refusal(Status::kNotFound, fmt::format("there is no trace '{}'", name));
    return folder_ / name;
}

std::shared_ptr<const query::IndexedTrace> TraceCache::open(const std::string& name) {
    const fs::path path = path_of(name);
    const std::lock_guard lock(mutex_);
    std::error_code gone;
    Entry entry{name, fs::last_write_time(path, gone), fs::file_size(path, gone),
                std::chrono::steady_clock::now()};
    if (const auto known = std::ranges::find(recent_, name, &Entry::name); known != recent_.end()) {
        const bool current = known->trace->storage().tail().has_writer
                                 ? entry.opened - known->opened < kLookAgainAfter
                                 : entry.changed == known->changed && entry.size == known->size;
        if (current || gone) {
            recent_.splice(recent_.begin(), recent_, known);
            return known->trace;
        }
        recent_.erase(known);
    }
    entry.trace = std::make_shared<query::IndexedTrace>(path.string());
    const uint64_t recording = entry.trace->process().recording;
    // The main file may have been recorded again, together with this one.
    if (!main_name_.empty() && recording != recording_) recording_ = recording_of(folder_ / main_name_);
    if (!main_name_.empty() && name != main_name_ && (recording_ == 0 || recording != recording_)) {
        throw Refusal(Status::kForbidden,
                      fmt::format("{} is not of the same recording as {}", name, main_name_));
    }
    recent_.push_front(std::move(entry));
    if (recent_.size() > kKeptOpen) recent_.pop_back();
    return recent_.front().trace;
}

std::string TraceCache::rename(const std::string& name, const std::string& new_name) const {
    if (!main_name_.empty()) throw Error("traces can be renamed only when a folder is viewed");
    const fs::path path = path_of(name);
    if (store::open_storage(path)->tail().has_writer)
        throw Error("{} is still being recorded; stop it first", name);
    std::string target(absl::StripAsciiWhitespace(new_name));
    if (!absl::EndsWithIgnoreCase(target, ".reel")) target += ".reel";
    if (!is_trace_name(target) || printable(target) != target) {
        throw Error("a name must not be empty, begin with a dot, or have a slash or a control character");
    }
    if (target != name &&
        ::renameat2(AT_FDCWD, path.c_str(), AT_FDCWD, (folder_ / target).c_str(), RENAME_NOREPLACE) != 0) {
        throw errno_error("cannot rename {} to {}", name, target);
    }
    return target;
}

}  // namespace memreel::server
