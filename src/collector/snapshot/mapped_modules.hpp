#pragma once

#include "collector/snapshot/process_memory.hpp"
#include "collector/snapshot/threads/thread_storage.hpp"
#include "model/snapshot.hpp"

namespace memreel::collector {

// An executable or library, as its headers in the process describe it. They are right even if the file has
// been replaced.
struct MappedModule : SnapshotModule {
    uint64_t bias = 0;  // what is added to the addresses in its file
    Range extent;
    std::vector<Range> data;  // writable when it was loaded
    StorageBlock storage;
    bool is_executable = false;

    std::string_view file_name() const { return std::string_view(path).substr(path.rfind('/') + 1); }
};

// In address order.
std::vector<MappedModule> find_mapped_modules(const ProcessMemory& memory, const std::string& executable);

const MappedModule* module_at(std::span<const MappedModule> modules, uint64_t address);

inline bool is_libc_name(std::string_view name) {
    return name.starts_with("libc.so") || name.starts_with("libc-2.");
}
inline bool is_loader_name(std::string_view name) {
    return name.starts_with("ld-linux") || name.starts_with("ld-2.") || name.starts_with("ld-musl");
}

}  // namespace memreel::collector
