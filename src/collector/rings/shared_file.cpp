#include "collector/rings/shared_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.hpp"
#include "collector/rings/record_view.hpp"
#include "ring/shared_memory.hpp"

namespace memreel::collector {
namespace {

constexpr size_t kMinViewBytes = 512 << 10;

std::span<std::byte> checked_view(void* address, size_t bytes) {
    if (address == MAP_FAILED) throw errno_error("cannot map shared memory");
    return {static_cast<std::byte*>(address), bytes};
}

}  // namespace

SharedFile::SharedFile(size_t bytes)
    : bytes_(bytes), descriptor_(memfd_create(ring::kMemoryName, MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
    // Sealed, so that the program cannot shrink it under the collector.
    if (!descriptor_ || ftruncate(descriptor_.get(), static_cast<off_t>(bytes)) != 0 ||
        fcntl(descriptor_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
        throw errno_error("cannot create shared memory");
    }
    views_.push_back(checked_view(
        mmap(nullptr, ring::page_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_.get(), 0),
        ring::page_bytes()));
}

SharedFile::~SharedFile() {
    for (const std::span<std::byte> view : views_) munmap(view.data(), view.size());
}

void* SharedFile::at(uint64_t offset, uint64_t bytes) {
    if (offset > bytes_ || bytes > bytes_ - offset) throw_overwritten();
    if (offset + bytes > views_.back().size()) {
        const size_t size = std::min(std::max(std::bit_ceil(offset + bytes), kMinViewBytes), bytes_);
        // With an old size of 0, mremap maps the same file again, and as far as it is asked to.
        views_.push_back(checked_view(mremap(first_page(), 0, size, MREMAP_MAYMOVE), size));
    }
    return views_.back().data() + offset;
}

void SharedFile::keep_first_page() {
    for (; views_.size() > 1; views_.pop_back()) munmap(views_.back().data(), views_.back().size());
}

void SharedFile::send(int connection) const { send_descriptor(connection, descriptor_.get()); }

// A failure means that the process has died or given up, which the collector learns anyway.
void send_descriptor(int connection, int number) {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof number)] = {};
    msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    *header = {.cmsg_len = CMSG_LEN(sizeof number), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), &number, sizeof number);
    sendmsg(connection, &message, MSG_NOSIGNAL);
}

void wake_futex(void* word, int sleepers) { syscall(SYS_futex, word, FUTEX_WAKE, sleepers); }

}  // namespace memreel::collector
