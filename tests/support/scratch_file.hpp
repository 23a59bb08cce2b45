#pragma once

#include <fcntl.h>
#include <sys/mman.h>

#include <string>

#include "base/file.hpp"

namespace memreel::test {

// A regular file that lives in memory, has a path, and is gone with the object.
class ScratchFile {
public:
    explicit ScratchFile(std::string_view bytes = {}) { write(bytes); }

    const std::string& path() const { return path_; }
    std::string read() const { return file_.read_at(0, file_.size()); }
    void write(std::string_view bytes) {
        file_.truncate(0);
        file_.write_at(0, bytes);
    }

private:
    Descriptor memory_{::memfd_create("scratch", MFD_CLOEXEC)};
    std::string path_ = "/proc/self/fd/" + std::to_string(memory_.get());
    File file_{path_, O_RDWR};
};

}  // namespace memreel::test
