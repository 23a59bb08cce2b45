#pragma once

#include <fcntl.h>
#include <sys/mman.h>

#include <string>

#include <unistd.h>
#include <filesystem>
#include "base/file.hpp"

namespace memreel::test {

// A regular file that lives in memory, has a path, and is gone with the object.
class ScratchFile {
public:
    explicit ScratchFile(std::string_view bytes = {}) { write(bytes); }
    // This one lies in a folder, so that another file can be renamed over it.
    struct OnDisk {};
    explicit ScratchFile(OnDisk /*tag*/) : path_(new_temporary_file()), is_on_disk_(true) {}
    ~ScratchFile() {
        if (is_on_disk_) ::unlink(path_.c_str());
    }

    const std::string& path() const { return path_; }
    std::string read() const { return file_.read_at(0, file_.size()); }
    void write(std::string_view bytes) {
        file_.truncate(0);
        file_.write_at(0, bytes);
    }

private:
    static std::string new_temporary_file() {
        std::string path = std::filesystem::temp_directory_path() / "memreel-test-XXXXXX";
        const Descriptor created(::mkstemp(path.data()));
        return path;
    }

    Descriptor memory_{::memfd_create("scratch", MFD_CLOEXEC)};
    std::string path_ = "/proc/self/fd/" + std::to_string(memory_.get());
    File file_{path_, O_RDWR};
    bool is_on_disk_ = false;
};

}  // namespace memreel::test
