#pragma once

#include "collector/snapshot/threads/thread_storage.hpp"
#include "model/range_map.hpp"

namespace memreel::collector {

// No less than the C library's record of a thread. The stack begins right below the record, so this must
// also be too little to reach past the library's own outermost frames.
inline constexpr uint64_t kThreadRecordBytes = 2048;
// The header has the address of the thread's table of storage (dtv), and a word that is 0.
inline constexpr uint64_t kThreadHeaderBytes = 16;

// That record, and the modules' variables.
inline Range thread_storage_around(uint64_t thread_pointer, uint64_t variable_bytes) {
    return {thread_pointer - std::min(kThreadRecordBytes, thread_pointer),
            thread_pointer + kThreadHeaderBytes + variable_bytes};
}

inline uint64_t executable_storage_at(uint64_t thread_pointer, StorageBlock block) {
    return thread_pointer + std::max(kThreadHeaderBytes, block.alignment);
}

// An address on the last page of the mapping that glibc has made for a thread, unless the variables are
// large.
inline uint64_t near_top_of_stack(uint64_t thread_pointer) {
    constexpr uint64_t kLeastSpareBytes = 1664;
    return thread_pointer + kLeastSpareBytes;
}
// Where the thread pointer of such a mapping may lie.
inline Range thread_pointers_below(uint64_t top_of_stack, uint64_t variable_bytes) {
    return {top_of_stack - std::min(variable_bytes + kSpareStorageBytes, top_of_stack), top_of_stack};
}

inline uint64_t storage_table_pointer(uint64_t thread_pointer) { return thread_pointer; }
// glibc's record has no pointer to its own start. But it has the values of the first 32 keys of
// pthread_setspecific, and right behind them a pointer to them.
template <class Memory>
bool may_be_thread_pointer(Memory& memory, uint64_t address) {
    constexpr uint64_t kFirstKeysBytes = 512;
    if (address % kThreadHeaderBytes != 0 || memory.at(address + 8) != 0) return false;
    for (uint64_t member = address - kThreadRecordBytes; member < address; member += 8) {
        if (memory.at(member) == member - kFirstKeysBytes) return true;
    }
    return false;
}

inline uint64_t musl_record_at(uint64_t thread_pointer, uint64_t record_bytes) {
    return thread_pointer - record_bytes;
}
inline uint64_t musl_storage_table_pointer(uint64_t thread_pointer) { return thread_pointer - 8; }

}  // namespace memreel::collector
