#pragma once

// What lies around a thread pointer.

#include "model/range_map.hpp"

namespace memreel::collector {

// The modules' thread-local variables lie below the thread pointer, the executable's nearest to it. The C
// library's record of the thread lies above.
inline Range thread_storage_around(uint64_t thread_pointer, uint64_t variable_bytes) {
    constexpr uint64_t kThreadRecordBytes = 2560;
    return {thread_pointer - std::min(variable_bytes, thread_pointer), thread_pointer + kThreadRecordBytes};
}

// glibc's record of a thread begins with its own address, that of its table of storage (dtv), and its own
// again.
inline uint64_t storage_table_pointer(uint64_t thread_pointer) { return thread_pointer + 8; }
inline bool is_thread_record(uint64_t address, uint64_t first_word, uint64_t third_word) {
    return first_word == address && third_word == address;
}

}  // namespace memreel::collector
