#pragma once

#include "base/error.hpp"
#include "store/file/sink.hpp"

namespace memreel::test {

// Writes into a string, like a disk with room for `capacity` bytes.
class MemorySink final : public store::Sink {
public:
    explicit MemorySink(std::string& bytes, size_t capacity = SIZE_MAX)
        : bytes_(bytes), capacity_(capacity) {}

    void write_at(uint64_t offset, std::string_view bytes) override {
        const std::string_view kept = bytes.substr(0, capacity_ - offset);
        bytes_.resize(std::max<size_t>(bytes_.size(), offset + kept.size()));
        bytes_.replace(offset, kept.size(), kept);
        if (kept.size() < bytes.size()) throw Error("the disk is full");
    }
    void truncate(uint64_t size) override { bytes_.resize(size); }

private:
    std::string& bytes_;
    size_t capacity_;
};

}  // namespace memreel::test
