#pragma once

#include <string>
#include <string_view>

#include "base/file.hpp"

namespace memreel::inline base {

// An output file that appears whole or not at all. Bytes go to a draft in the same folder, and commit()
// renames that to the path. Until then, whatever was at the path is untouched.
// Standard output (an empty path or `-`), pipes and devices cannot be replaced, and are written directly.
class OutputFile {
public:
    explicit OutputFile(std::string path);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    // Bytes are buffered, so a failure may not show before commit().
    void write(std::string_view bytes);
    void commit();
    // The same without waiting for the disk, for a file that goes on growing after it has taken the path.
    void commit_unsynced();

    bool is_terminal() const;
    // Returns the draft's path, for a writer that needs to open the file itself and seek in it. Throws if the
    // output is written directly.
    const std::string& draft_path() const;

private:
    void flush();

    std::string path_;    // as the user gave it
    std::string target_;  // the path with links followed; empty if written directly
    std::string draft_;
    bool draft_has_name_ = false;
    Descriptor descriptor_;
    std::string buffer_;
};

// Throws if writing `output` would destroy `input`.
void refuse_to_overwrite(const std::string& input, const std::string& output);

}  // namespace memreel::inline base
