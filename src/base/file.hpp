#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace memreel::inline base {

// Owns a file descriptor.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }

private:
    int number_ = -1;
};

// A file read and written by position. Every failure is an Error that names the path.
class File {
public:
    // `flags` are those of open(2), to which O_CLOEXEC is added.
    File(std::string path, int flags);

    const std::string& path() const { return path_; }
    int descriptor() const { return descriptor_.get(); }
    uint64_t size() const;
    // Whether its path now names another file.
    bool was_replaced() const;

    // Returns fewer bytes only at the end of the file.
    std::string read_at(uint64_t offset, size_t size) const;
    void write_at(uint64_t offset, std::string_view bytes);
    void truncate(uint64_t size);

private:
    std::string path_;
    Descriptor descriptor_;
};

}  // namespace memreel::inline base
