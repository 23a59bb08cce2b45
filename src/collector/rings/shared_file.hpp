#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/file.hpp"

namespace memreel::collector {

// A sparse memfd that a program maps too. It is mapped only as far as it is used, and can be mapped
// further when its descriptor is closed.
class SharedFile {
public:
    explicit SharedFile(size_t bytes);
    SharedFile(const SharedFile&) = delete;
    SharedFile& operator=(const SharedFile&) = delete;
    ~SharedFile();

    size_t bytes() const { return bytes_; }
    void* first_page() const { return views_.front().data(); }
    // The address of a range that the program has named. It stays valid until keep_first_page().
    void* at(uint64_t offset, uint64_t bytes);
    // Unmaps all the rest.
    void keep_first_page();

    // Passes the descriptor over a Unix socket.
    void send(int connection) const;
    void close() { descriptor_ = {}; }

private:
    size_t bytes_;
    Descriptor descriptor_;
    // Each begins at the start of the file, and is at least twice as long as the one before or reaches its
    // end.
    std::vector<std::span<std::byte>> views_;
};

// For futexes in shared memory.
void wake_futex(void* word, int sleepers = INT32_MAX);

// As a message of one byte.
void send_descriptor(int connection, int number);

}  // namespace memreel::collector
