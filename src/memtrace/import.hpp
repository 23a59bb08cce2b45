#pragma once

#include <functional>

#include "base/error.hpp"
#include "memtrace/replay.hpp"

namespace memreel::memtrace {

enum class Format : uint8_t { kOther, kStream, kFile };

// Recognises a file by its content. Anything that is not a readable regular file is kOther.
Format recognise(const std::string& path);

struct ImportOptions {
    // This is called only once the input is known to be usable, so that bad input leaves no file.
    std::function<std::unique_ptr<store::Sink>()> open_sink;
    // This is called with the bytes read so far and the size of the input, which is 0 for a pipe.
    std::function<void(uint64_t, uint64_t)> progress = [](uint64_t, uint64_t) {};
};

// Makes a trace of a stream, which may be a pipe, or of an .mtrace file. Damage ends the trace early, and the
// result says so. Throws if the input is neither.
ImportResult import_trace(const std::string& path, const ImportOptions& options);
ImportResult import_mtrace(const File& file, const ImportOptions& options);

}  // namespace memreel::memtrace
