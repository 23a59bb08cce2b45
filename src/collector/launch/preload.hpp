#pragma once

#include <filesystem>
#include <string>

#include "ring/handshake.hpp"

namespace memreel::collector {

inline constexpr char kRecorderName[] = "libmemreel-recorder.so";

// Whether a name from a process's memory map is the recorder's, which is at `library` unless an attach has
// loaded it from memory, or it was lent.
inline bool is_recorder_mapping(std::string_view name, std::string_view library) {
    return name == library || name.find(ring::kLentFileSuffix) != std::string_view::npos ||
           (name.starts_with("/memfd:") && name.find(kRecorderName) != std::string_view::npos);
}

// What the compiler must be given to link the recorder into a static program, as one word of the shell.
std::string static_link_option();

// The recorder library, under a path that LD_PRELOAD can hold.
class RecorderLibrary {
public:
    RecorderLibrary();
    RecorderLibrary(const RecorderLibrary&) = delete;
    RecorderLibrary& operator=(const RecorderLibrary&) = delete;
    ~RecorderLibrary();

    const std::string& path() const { return path_; }

private:
    std::string path_;
    std::filesystem::path alias_folder_;
};

}  // namespace memreel::collector
