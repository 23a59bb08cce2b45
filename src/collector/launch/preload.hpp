#pragma once

#include <filesystem>
#include <string>

namespace memreel::collector {

inline constexpr char kRecorderName[] = "libmemreel-recorder.so";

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
