#pragma once

#include <chrono>
#include <filesystem>
#include <list>

#include "query/timeline/indexed_trace.hpp"

namespace memreel::server {

// The traces that may be read: those of a folder, or one file and the others of its recording.
// Safe to share between threads.
class TraceCache {
public:
    // An Error if `path` is a file and no trace.
    explicit TraceCache(const std::filesystem::path& path);

    const std::filesystem::path& folder() const { return folder_; }
    // The file that is viewed. Empty if a folder is.
    const std::string& main_name() const { return main_name_; }

    // The files of the folder that are named like traces, newest first.
    std::vector<std::string> names() const;
    // Throws a Refusal unless `name` is a plain file of the folder.
    std::filesystem::path path_of(const std::string& name) const;
    // A file that has changed is opened again.
    std::shared_ptr<const query::IndexedTrace> open(const std::string& name);
    // Never replaces another file. Returns the new name, which has `.reel` added if it lacks it.
    std::string rename(const std::string& name, const std::string& new_name) const;

private:
    struct Entry {
        std::string name;
        std::filesystem::file_time_type changed;
        uint64_t size = 0;
        std::chrono::steady_clock::time_point opened;
        std::shared_ptr<const query::IndexedTrace> trace;
    };

    std::filesystem::path folder_;
    std::string main_name_;
    uint64_t recording_ = 0;
    std::mutex mutex_;
    std::list<Entry> recent_;  // the last used first
};

}  // namespace memreel::server
