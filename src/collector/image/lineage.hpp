#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "collector/image/worker_pool.hpp"
#include "collector/translate/fork_point.hpp"

namespace memreel::collector {

// A process that runs without a trace.
struct UnrecordedProcess {
    enum class Kind : uint8_t {
        kRefused,        // it asked to be recorded; `cause` says why it is not
        kLacksRecorder,  // it was found running, with an environment that does not load the recorder
        kNotConnected,   // it was found running with the right environment, and may yet connect
        kUnrecordable,   // it is about to be run without the recorder; `cause` is the whole sentence
    };

    Kind kind{};
    std::string program;
    std::string cause;
};

// What one image and its relatives tell each other. It outlives the image, and any thread may call it.
// No call waits, as a turn that waited for another could leave the pool without a thread for that one.
class Lineage {
public:
    struct Inheritance {
        std::string trace_name;  // empty if the parent has no trace
        ForkPoint fork;          // empty if there is no such fork
    };

    // `parent` is the image that this one forked from, was spawned by, or replaced by exec.
    Lineage(WorkerPool& pool, uint64_t image, Lineage* parent, bool replaces_parent);

    uint64_t image() const { return image_; }
    Lineage* parent() const { return parent_; }

    // For the image itself.
    void set_trace_name(std::string name);
    void publish_fork(uint64_t serial, ForkPoint point);
    std::vector<UnrecordedProcess> take_unrecorded();
    // It has read its last record, and takes no more reports.
    void close();

    // For a child. Nothing until the parent's records have been read up to the fork; `child` is then woken.
    // `serial` is 0 for a child that needs no fork point.
    std::optional<Inheritance> inherit(uint64_t serial, uint64_t child);
    // Has the image name the process in its trace. False if it is closed.
    bool report(const UnrecordedProcess& process);

    std::atomic<uint64_t> child_images = 0;
    // Whether the process is known to have had a child, recorded or not. Exec keeps a process's children.
    void note_child() { has_had_child_ = true; }
    bool process_has_had_child() const;

private:
    void wake_children();

    WorkerPool& pool_;
    uint64_t image_;
    Lineage* parent_;
    bool replaces_parent_;
    std::atomic<bool> has_had_child_ = false;

    std::mutex mutex_;
    std::optional<std::string> trace_name_;
    std::map<uint64_t, ForkPoint> forks_;  // by serial
    uint64_t latest_fork_ = 0;
    bool closed_ = false;
    std::vector<uint64_t> waiting_children_;
    std::vector<UnrecordedProcess> unrecorded_;
};

}  // namespace memreel::collector
