#pragma once

#include <chrono>
#include <map>
#include <string>

#include "base/file.hpp"
#include "model/catalog.hpp"
#include "model/range_map.hpp"

namespace memreel::collector {

// Opens the files of one process's modules as that process sees them. It may have another root than the
// collector, and may have deleted a library or loaded it from a memfd.
class ModuleOpener {
public:
    struct Opened {
        Descriptor file;   // invalid if it could not be opened
        std::string path;  // to know it by
    };

    explicit ModuleOpener(uint32_t pid) : pid_(pid) {}

    // Opens a library that the loader has just mapped with this bias, and holds it for open().
    void hold(uint64_t bias, const std::string& path);
    // Closes the held files that have stayed in place for a while, and so are likely to be there when needed.
    void release_lasting();

    // `range` is where the module is mapped, if it is.
    Opened open(const Module& module, Range range);

private:
    struct Held {
        Opened opened;
        std::string loaded_as;
        std::chrono::steady_clock::time_point since;
    };

    Opened open_by_path(const std::string& path) const;
    Descriptor open_mapping(Range range) const;

    uint32_t pid_;
    std::map<uint64_t, Held> held_;  // by load bias
};

}  // namespace memreel::collector
