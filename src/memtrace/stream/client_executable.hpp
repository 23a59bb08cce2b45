#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace memreel::memtrace {

// MemTrace's client on Unix lists no modules. It sends only an "anchor": the address of its function
// MemTrace::InitCommon at run time. That address less the one in the executable's symbol table is the load
// bias, with which the frames in the executable can be looked up.
struct ClientExecutable {
    std::string path;
    uint64_t load_bias = 0;
};

// Throws if the file lacks that function, or has it at an address that cannot match the anchor.
ClientExecutable place_executable(const std::string& path, uint64_t anchor);
// Finds the build, among the files directly in these folders, that fits the anchor. Throws if none or several
// do.
ClientExecutable find_executable(std::span<const std::string> folders, uint64_t anchor);

}  // namespace memreel::memtrace
