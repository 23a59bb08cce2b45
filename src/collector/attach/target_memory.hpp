#pragma once

#include <cstdint>
#include <string>

#include "base/error.hpp"
#include "base/file.hpp"

namespace memreel::collector {

// Reads and writes the memory of a process, also where that is read-only. It stays with the image that it was
// opened for, so nothing can be written to a program that has replaced it by exec.
class TargetMemory {
public:
    explicit TargetMemory(uint32_t pid);

    // Returns the number of bytes read, which is short where memory ends.
    size_t read(uint64_t address, void* out, size_t size) const;
    std::string read_bytes(uint64_t address, size_t size) const;
    void write(uint64_t address, const void* bytes, size_t size) const;

    template <class Value>
    Value get(uint64_t address) const {
        Value value;
        if (read(address, &value, sizeof value) != sizeof value)
            throw Error("it has ended, or run another program");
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
