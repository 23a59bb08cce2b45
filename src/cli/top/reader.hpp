#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "query/growth/activity.hpp"

namespace memreel::cli {

// One look at a trace.
struct Reading {
    std::shared_ptr<const store::Trace> trace;
    query::ActivityQuestion question;
    query::Activity activity;
};

using OpenStorage = std::function<std::shared_ptr<const store::Storage>()>;

// Reads a trace again and again on a thread of its own, so that the keys answer however large it is.
class Reader {
public:
    struct News {
        std::optional<Reading> reading;
        std::string error;
    };

    Reader(OpenStorage open, query::ActivityQuestion question);
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader();

    // The next reading begins at once, and is for this question.
    void ask(query::ActivityQuestion question);
    // What has come since the last call.
    News take();

private:
    void work();
    News read(const query::ActivityQuestion& question);

    OpenStorage open_;
    query::ActivityWatcher watcher_;

    std::mutex mutex_;
    std::condition_variable changed_;
    query::ActivityQuestion question_;
    bool is_asked_ = false;  // since the last reading began
    bool is_closing_ = false;
    News news_;
    std::thread thread_;
};

}  // namespace memreel::cli
