#pragma once

// Why a process cannot be attached to, in words that also name the way out.

#include <cstdint>
#include <optional>
#include <string>

namespace memreel::collector {

// What decides whether the kernel lets memreel trace a process.
struct TracePermissions {
    uint32_t own_user = 0;
    uint32_t target_user = 0;
    bool has_same_ids = true;  // all user and group ids of the process are memreel's
    bool is_dumpable = true;
    bool has_capability = false;  // CAP_SYS_PTRACE
    int yama_scope = 0;
};

// For a process that the kernel has closed to memreel.
std::string explain_denial(const TracePermissions& permissions);

// Nothing if no obstacle can be seen from outside.
std::optional<std::string> why_not_attachable(uint32_t pid);
// The same for a debugger, which may have only one of the threads.
std::optional<std::string> why_traced(uint32_t pid);

}  // namespace memreel::collector
