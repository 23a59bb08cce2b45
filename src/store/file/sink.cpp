#include "store/file/sink.hpp"

#include <fcntl.h>

#include <filesystem>

#include "base/error.hpp"

namespace memreel::store {

FileSink::FileSink(File file) : file_(std::move(file)) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    // Other errors mean that the file system has no locks. That is harmless: readers then take a growing
    // trace for one that was cut short.
    if (::fcntl(file_.descriptor(), F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES)) {
        throw Error("{} is still being written by another memreel", file_.path());
    }
}

std::unique_ptr<FileSink> FileSink::create(const std::string& path) {
    std::error_code ignored;
    if (std::filesystem::is_other(path, ignored))
        throw Error("cannot write a trace to {}: not a regular file", path);
    auto sink = std::make_unique<FileSink>(File(path, O_RDWR | O_CREAT));
    if (sink->file_.size() != 0) sink->truncate(0);
    return sink;
}

bool FileSink::has_writer(const File& file) {
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return ::fcntl(file.descriptor(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace memreel::store
