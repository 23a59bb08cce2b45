#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace memreel::memtrace {

// A Unix client lists no modules. It sends only an anchor: the address at which one of its functions ran.
struct ClientExecutable {
    std::string path;
    uint64_t load_bias = 0;
};

// An Error if the file has no such function, or has it where the anchor cannot have been.
ClientExecutable place_executable(const std::string& path, uint64_t anchor);
// The one build directly in the folders that fits the anchor. An Error if none or several do.
ClientExecutable find_executable(std::span<const std::string> folders, uint64_t anchor);

}  // namespace memreel::memtrace
