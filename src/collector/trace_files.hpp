#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "collector/record.hpp"

namespace memreel::collector {

// Traces in files: the first under a given path such as `t.reel`, the others as `t.PROGRAM.PID.reel`.
class TraceFiles final : public Destination {
public:
    // Throws if the path cannot be written. Until begin(), a file that is there stays as it is.
    explicit TraceFiles(std::string path);
    TraceFiles(const TraceFiles&) = delete;
    TraceFiles& operator=(const TraceFiles&) = delete;
    ~TraceFiles() override;

    // `PROGRAM.reel`, or the first of `PROGRAM-2.reel` and so on that is free.
    static std::string unused_path(const std::string& program);

    void begin() override;
    Output open(const Process& process) override;

private:
    std::string stem_of(const Process& process) const;
    bool is_stale(const std::string& path) const;
    std::vector<std::string> find_stale() const;

    std::string path_;
    std::string stem_;
    bool existed_;
    bool begun_ = false;
    std::unique_ptr<store::FileSink> first_;
    std::vector<std::string> stale_;
    std::mutex mutex_;
    // Saves a process that runs one program again and again from trying every earlier number.
    std::map<std::string, int> last_numbers_;
};

}  // namespace memreel::collector
