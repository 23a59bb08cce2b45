#pragma once

#include <cstdint>
#include <string>

#include "base/error.hpp"
#include "base/file.hpp"

namespace memreel::collector {

inline constexpr char kMemoryIsGone[] = "it has ended, or run another program";

// Reads and writes the memory of a process, also where that is read-only. It stays with the image that it was
// opened for, so nothing can be written to a program that has replaced it by exec.
class TargetMemory {
public:
    explicit TargetMemory(uint32_t pid);

    // By the end of the process, or by exec.
    bool is_gone() const;

    // Throws an Error unless it can read all.
    void read_all(uint64_t address, void* out, size_t size) const;
    // Returns the number of bytes read, which is short where memory ends.
    size_t read(uint64_t address, void* out, size_t size) const;
    std::string read_bytes(uint64_t address, size_t size) const;
    void write(uint64_t address, const void* bytes, size_t size) const;

    template <class Value>
    Value get(uint64_t address) const {
        Value value;
        read_all(address, &value, sizeof value);
        return value;
    }
    template <class Value>
    void put(uint64_t address, const Value& value) const {
        write(address, &value, sizeof value);
    }

private:
    Descriptor file_;
};

}  // namespace memreel::collector
