#include "collector/attach/target_memory.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "collector/proc.hpp"

namespace memreel::collector {

TargetMemory::TargetMemory(uint32_t pid)
    : file_(open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDWR | O_CLOEXEC)) {
    if (!file_) throw errno_error("its memory cannot be opened");
}

// Address 0 is an error while there is memory, and the end of the file afterwards.
bool TargetMemory::is_gone() const { return is_memory_gone(file_); }

void TargetMemory::read_all(uint64_t address, void* out, size_t size) const {
    if (read(address, out, size) == size) return;
    throw is_gone() ? Error(kMemoryIsGone) : Error("its memory at {:#x} cannot be read", address);
}

size_t TargetMemory::read(uint64_t address, void* out, size_t size) const {
    return std::max<ssize_t>(pread(file_.get(), out, size, static_cast<off_t>(address)), 0);
}

std::string TargetMemory::read_bytes(uint64_t address, size_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(read(address, bytes.data(), size));
    return bytes;
}

void TargetMemory::write(uint64_t address, const void* bytes, size_t size) const {
    const ssize_t written = pwrite(file_.get(), bytes, size, static_cast<off_t>(address));
    if (written == 0) throw Error(kMemoryIsGone);
    if (written < 0 && errno != EIO) throw errno_error("its memory at {:#x} cannot be written", address);
    if (written != static_cast<ssize_t>(size)) {
        throw Error(
            "the kernel refuses a write to its memory at {:#x}, as it does if booted with "
            "proc_mem.force_override; start the program with `memreel record` instead",
            address);
    }
}

}  // namespace memreel::collector
