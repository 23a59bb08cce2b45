#pragma once

#include <optional>

#include "collector/attach/recorder_file.hpp"
#include "collector/attach/target_modules.hpp"
#include "collector/proc.hpp"
#include "collector/snapshot/threads/stopped_threads.hpp"

namespace memreel::collector {

// With a thread that waits for a disk, or for a child of vfork. All the others are paused meanwhile.
enum class Patience : bool { kShort, kLong };

// A process that is about to be attached to or detached from, with all that can be learnt and prepared while
// it still runs. That includes the code for a borrowed thread, which is put into spare bytes of the process's
// own code and stays there.
struct Target {
    // Throws an Error that says why the process is not fit.
    Target(uint32_t process, const RecorderFile& recorder_file);

    // False if it has run another program, or has loaded or unloaded a recorder, since this was made.
    bool is_current() const;
    // Runs `work` while all its threads are stopped, with the copy of the finisher.
    void while_stopped(const std::function<void(StoppedThreads&)>& work,
                       Patience patience = Patience::kShort) const;
    bool has_code_at(uint64_t address) const;
    // 0 if libc lacks it.
    uint64_t libc_function(std::string_view name) const;

    // The finisher in the loaded recorder, which snapshots use.
    Range own_finisher() const;

    // Check it before an errand: a seccomp filter or a signal handler may have gone unseen.
    const ProcShortage shortage;
    const uint32_t pid;
    const RecorderFile& file;
    const TargetMemory memory;
    const size_t recorder_mappings;
    TargetModules modules;

    Range libc;
    Range loader;
    Range libc_malloc;  // from the first of glibc's exported allocator functions to the last
    TargetModules::Functions libc_functions;
    std::optional<Range> recorder;  // if this build of it is loaded

    // The copies of RecorderFile's code.
    Range errand;
    Range finisher;

    std::vector<uint32_t> filtered_threads;  // by seccomp
    bool has_shadow_stack = false;
};

}  // namespace memreel::collector
