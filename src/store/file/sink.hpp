#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace memreel::store {

// Where the bytes of a trace go: a file, or a connection to `memreel listen`. Only the section that is being
// written is ever rewritten or truncated.
class Sink {
public:
    virtual ~Sink() = default;
    virtual void write_at(uint64_t offset, std::string_view bytes) = 0;
    virtual void truncate(uint64_t size) = 0;
    // Throws unless all that was written has arrived.
    virtual void confirm() {}
};

// Writes to a file, and holds a lock on it meanwhile. The lock tells readers that the trace is still growing.
class FileSink final : public Sink {
public:
    // Throws if another writer has the file.
    explicit FileSink(File file);
    // Starts an empty file, in place of any finished one.
    static std::unique_ptr<FileSink> create(const std::string& path);
    static bool has_writer(const File& file);

    void write_at(uint64_t offset, std::string_view bytes) override { file_.write_at(offset, bytes); }
    void truncate(uint64_t size) override { file_.truncate(size); }

private:
    File file_;
};

}  // namespace memreel::store
