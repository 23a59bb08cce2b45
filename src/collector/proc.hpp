#pragma once

// What /proc says of a process. Whatever cannot be read is empty.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace memreel::collector {

// From /proc/PID/stat.
struct ProcessStatus {
    char state = 0;  // as ps shows it
    uint32_t parent = 0;
    bool has_run_program = false;  // by exec, since it was forked
    uint64_t child_faults = 0;     // the minor page faults of all children that it has waited for
    // Addresses. They are 0 without an address space, and the first is 1 if they are closed to the collector.
    uint64_t code_start = 0;
    uint64_t stack_start = 0;
    uint64_t start_since_boot = 0;  // in clock ticks

    bool is_stopped() const { return state == 'T' || state == 't'; }
    bool hides_addresses() const { return code_start == 1; }
    bool shows_addresses() const { return code_start > 1; }
    // Exec moves them.
    bool is_same_image(const ProcessStatus& other) const {
        return code_start == other.code_start && stack_start == other.stack_start;
    }
};

std::optional<ProcessStatus> status_of(uint32_t pid);
// Also for a thread, and for a zombie.
bool has_ended(uint32_t thread);

// Invalid for a thread, or a process that is gone.
Descriptor open_pidfd(uint32_t pid);
Descriptor duplicate(const Descriptor& file);
Descriptor open_proc(uint32_t pid, std::string_view name);
// Whether the process whose `mem` this is has since ended, or run another program. It takes one system call.
bool is_memory_gone(const Descriptor& memory);
// A file that could not be opened for lack of descriptors or memory reads as empty, as if the process had
// ended. This throws an Error if that has happened to any thread since the object was made.
class ProcShortage {
public:
    ProcShortage();
    void check() const;

private:
    uint64_t count_;
};
// From its start, so one descriptor serves many readings.
std::string read_all(const Descriptor& file);

std::vector<std::string> command_of(uint32_t pid);
// The same without the padding that a process leaves when it writes a title over its arguments.
std::vector<std::string> title_of(uint32_t pid);
std::string executable_of(uint32_t pid);
// The collector's path for what a process means by an absolute one. The kernel would resolve an absolute link
// on the way in the collector's own root.
std::string path_in_root_of(uint32_t pid, const std::string& path);
uint32_t parent_of(uint32_t pid);
std::vector<uint32_t> threads_of(uint32_t pid);
std::vector<std::string> children_of_thread(uint32_t thread);
// The value of a line in /proc/ID/status, other than the first.
std::string status_field(uint32_t thread, std::string_view name);

}  // namespace memreel::collector
