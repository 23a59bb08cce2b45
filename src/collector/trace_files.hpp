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

// Traces that are named by their process: by a pattern with `%p` for the pid, or as `PROGRAM.PID.reel` in a
// folder. Other recordings may be writing there too, so no file is ever replaced or removed.
class TraceFilesByPid final : public Destination {
public:
    // `name` is empty for a folder. Throws if the folder cannot be made or written.
    TraceFilesByPid(std::string folder, std::string name);

    Output open(const Process& process) override;

private:
    std::mutex mutex_;
    std::string folder_;  // empty, or with a slash at the end
    std::string name_;
    std::map<std::string, int> last_numbers_;
};

// What `-o` asks for: a file, a name with `%p`, or a folder.
std::unique_ptr<Destination> open_trace_files(const std::string& output);

}  // namespace memreel::collector
