#include "base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"

namespace memreel::inline base {

Descriptor::~Descriptor() {
    if (number_ >= 0) ::close(number_);
}

File::File(std::string path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
    if (!descriptor_) throw errno_error("cannot {} {}", (flags & O_CREAT) != 0 ? "create" : "open", path_);
}

uint64_t File::size() const {
    struct stat status {};
    if (::fstat(descriptor(), &status) != 0) throw errno_error("cannot read {}", path_);
    return static_cast<uint64_t>(status.st_size);
}

bool File::was_replaced() const {
    struct stat own {};
    struct stat named {};
    return ::fstat(descriptor(), &own) == 0 && own.st_nlink == 0 && ::stat(path_.c_str(), &named) == 0 &&
           named.st_nlink != 0;
}

std::string File::read_at(uint64_t offset, size_t size) const {
    std::string bytes(size, '\0');
    size_t done = 0;
    while (done < size) {
        const ssize_t count =
            ::pread(descriptor(), &bytes[done], size - done, static_cast<off_t>(offset + done));
        if (count == 0) break;
        if (count < 0 && errno != EINTR) throw errno_error("cannot read {}", path_);
        if (count > 0) done += static_cast<size_t>(count);
    }
    bytes.resize(done);
    return bytes;
}

void File::write_at(uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = ::pwrite(descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) throw errno_error("cannot write {}", path_);
        bytes.remove_prefix(static_cast<size_t>(count));
        offset += static_cast<uint64_t>(count);
    }
}

void File::truncate(uint64_t size) {
    if (::ftruncate(descriptor(), static_cast<off_t>(size)) != 0) throw errno_error("cannot write {}", path_);
}

}  // namespace memreel::inline base
