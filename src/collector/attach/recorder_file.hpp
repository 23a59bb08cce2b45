#pragma once

#include <cstdint>
#include <string>

#include "base/file.hpp"

namespace memreel::collector {

// What an attach takes from the recorder's file. ring/errand.hpp says what the parts are.
struct RecorderFile {
    // Machine code that runs wherever it is put.
    struct Code {
        std::string bytes;
        uint64_t entry = 0;    // an offset in them
        uint64_t address = 0;  // in the library
    };

    explicit RecorderFile(const std::string& path);

    std::string contents;
    Descriptor memory;  // a sealed memfd with the contents
    Code errand;
    Code finisher;
    // Offsets from where the library is loaded.
    uint64_t do_task = 0;
    uint64_t attach_state = 0;
};

}  // namespace memreel::collector
