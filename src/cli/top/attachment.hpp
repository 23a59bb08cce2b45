#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace memreel::cli {

// A `memreel record -p` that runs beside `top`. A recording takes over the signals of its process, and so has
// one of its own. It detaches when this is destroyed, and also if `top` is killed.
class Attachment {
public:
    // `flags` are for `record`. Without `output`, the trace is in a temporary folder. This returns once the
    // process is attached, and throws what `record` has said if that ends first.
    Attachment(const std::string& pid, const std::optional<std::string>& output,
               std::vector<std::string> flags);
    Attachment(const Attachment&) = delete;
    Attachment& operator=(const Attachment&) = delete;
    ~Attachment() { close(); }

    const std::string& path() const { return path_; }
    // Waits for `record` to print something. Returns false once it has ended.
    bool listen(int milliseconds);
    // The whole lines that it has printed since the last call, as one.
    std::string take_message();
    // Returns when the trace is finished.
    void detach();
    // A temporary trace is not to be removed.
    void keep_trace() { is_kept_ = true; }

private:
    void start(std::vector<std::string> arguments);
    void close();

    std::string folder_;  // if it is temporary
    std::string path_;
    bool is_kept_ = false;
    pid_t child_ = 0;
    Descriptor output_;
    std::string unread_;
};

}  // namespace memreel::cli
