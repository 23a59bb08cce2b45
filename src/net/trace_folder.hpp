#pragma once

#include <absl/container/flat_hash_map.h>

#include <ctime>
#include <functional>
#include <mutex>
#include <string>

#include "base/file.hpp"

namespace memreel::net {

// The folder into which a listener writes. Its traces get names like `EXECUTABLE-20310405-142359.reel`, and
// never replace a file. It is safe to share between threads.
class TraceFolder {
public:
    // Makes the folder if it is missing. Throws if it cannot be written.
    explicit TraceFolder(std::string path);

    // `executable` comes from the client, so only its harmless characters are used in the name.
    File create(std::string_view executable, time_t start);
    // Returns the new path, or the old one if the file cannot be renamed.
    std::string rename(const std::string& path, std::string_view executable, time_t start);

private:
    // Offers paths until `take` accepts one.
    std::string find_path(std::string_view executable, time_t start,
                          const std::function<bool(const std::string&)>& take);

    std::string path_;
    std::mutex mutex_;
    // The last number used for each name. It saves trying every earlier number when many clients start in one
    // second.
    absl::flat_hash_map<std::string, uint64_t> numbers_used_;
};

}  // namespace memreel::net
