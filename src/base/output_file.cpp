#include "base/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "base/error.hpp"

namespace memreel::inline base {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferBytes = 256 << 10;

std::string hidden_name_beside(const fs::path& target) {
    return target.parent_path() / fmt::format(".memreel-{}-{:08x}", ::getpid(), std::random_device()());
}

// Unlike fs::canonical, this also works when the last link points to a file that does not exist yet.
fs::path follow_links(fs::path path) {
    std::error_code ignored;
    for (int links = 0; links < 40 && fs::is_symlink(path, ignored); ++links) {
        path = path.parent_path() / fs::read_symlink(path, ignored);
    }
    return path;
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
    if (path_.empty() || path_ == "-" || path_ == "/dev/stdout") {
        path_ = "standard output";
        descriptor_ = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
        if (!descriptor_) throw errno_error("cannot write {}", path_);
        return;
    }
    struct stat old {};
    const bool exists = ::stat(path_.c_str(), &old) == 0;
    if (exists ? ::access(path_.c_str(), W_OK) != 0 : errno != ENOENT)
        throw errno_error("cannot write {}", path_);
    if (exists && !S_ISREG(old.st_mode)) {
        descriptor_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
        if (!descriptor_) throw errno_error("cannot write {}", path_);
        return;
    }

    // The draft is an O_TMPFILE where the file system has those, since a file without a name leaves nothing
    // behind even after SIGKILL. Otherwise it is a hidden file beside the target.
    target_ = follow_links(fs::absolute(path_));
    const fs::path folder = fs::path(target_).parent_path();
    descriptor_ = Descriptor(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
    draft_ = fmt::format("/proc/self/fd/{}", descriptor_.get());
    if (!descriptor_ || ::access(draft_.c_str(), F_OK) != 0) {
        draft_ = hidden_name_beside(target_);
        descriptor_ = Descriptor(::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
        if (!descriptor_) throw errno_error("cannot create {}", path_);
        draft_has_name_ = true;
    }
    if (exists) ::fchmod(descriptor_.get(), old.st_mode & 0777);
}

OutputFile::~OutputFile() {
    if (draft_has_name_) ::unlink(draft_.c_str());
}

void OutputFile::write(std::string_view bytes) {
    buffer_ += bytes;
    if (buffer_.size() >= kBufferBytes) flush();
}

void OutputFile::flush() {
    for (std::string_view rest = buffer_; !rest.empty();) {
        const ssize_t count = ::write(descriptor_.get(), rest.data(), rest.size());
        if (count < 0 && errno != EINTR) throw errno_error("cannot write {}", path_);
        if (count > 0) rest.remove_prefix(static_cast<size_t>(count));
    }
    buffer_.clear();
}

void OutputFile::commit() {
    flush();
    if (target_.empty()) return;
    if (::fdatasync(descriptor_.get()) != 0 && errno != EINVAL) throw errno_error("cannot write {}", path_);
    commit_unsynced();
}

void OutputFile::commit_unsynced() {
    flush();
    if (target_.empty()) return;
    if (!draft_has_name_) {
        const auto link_as = [&](const std::string& name) {
            return ::linkat(AT_FDCWD, draft_.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
        };
        if (link_as(target_)) return;
        // Linux cannot link over a file. A kill between these two calls leaves the hidden name behind.
        std::string name = hidden_name_beside(target_);
        if (!link_as(name)) throw errno_error("cannot create {}", path_);
        draft_ = std::move(name);
        draft_has_name_ = true;
    }
    if (::rename(draft_.c_str(), target_.c_str()) != 0) throw errno_error("cannot create {}", path_);
    draft_has_name_ = false;
}

bool OutputFile::is_terminal() const { return ::isatty(descriptor_.get()) != 0; }

const std::string& OutputFile::draft_path() const {
    if (target_.empty()) throw Error("cannot write this to {}; name a regular file", path_);
    return draft_;
}

void refuse_to_overwrite(const std::string& input, const std::string& output) {
    std::error_code missing;
    if (fs::equivalent(input, output, missing)) {
        throw Error("{} is the input too, and would be lost; name another output file", output);
    }
}

}  // namespace memreel::inline base
