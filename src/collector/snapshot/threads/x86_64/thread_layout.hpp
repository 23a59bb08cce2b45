#pragma once

#include "collector/snapshot/threads/thread_storage.hpp"
#include "model/range_map.hpp"

namespace memreel::collector {

// No less than the C library's record of a thread.
inline constexpr uint64_t kThreadRecordBytes = 2560;

// That record, and the modules' variables.
inline Range thread_storage_around(uint64_t thread_pointer, uint64_t variable_bytes) {
    return {thread_pointer - std::min(variable_bytes, thread_pointer), thread_pointer + kThreadRecordBytes};
}

inline uint64_t executable_storage_at(uint64_t thread_pointer, StorageBlock block) {
    return thread_pointer - block.bytes;
}

// An address on the last page of the mapping that glibc has made for a thread.
inline uint64_t near_top_of_stack(uint64_t thread_pointer) { return thread_pointer; }
// Where the thread pointer of such a mapping may lie.
inline Range thread_pointers_below(uint64_t top_of_stack, uint64_t /*variable_bytes*/) {
    return {top_of_stack - 4096, top_of_stack};
}

// glibc's record begins with its own address, that of its table of storage (dtv), and its own again.
inline uint64_t storage_table_pointer(uint64_t thread_pointer) { return thread_pointer + 8; }
template <class Memory>
bool may_be_thread_pointer(Memory& memory, uint64_t address) {
    return memory.at(address) == address && memory.at(address + 16) == address;
}

inline uint64_t musl_record_at(uint64_t thread_pointer, uint64_t /*record_bytes*/) { return thread_pointer; }
inline uint64_t musl_storage_table_pointer(uint64_t thread_pointer) { return thread_pointer + 8; }

}  // namespace memreel::collector
