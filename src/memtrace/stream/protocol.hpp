#pragma once

// The events that MemTrace's streams and files have in common. A stream is what the client in a game sends:
// see stream_decoder.hpp. An .mtrace file is what MemTrace's tool makes of that: see file/file_layout.hpp.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "model/process.hpp"

namespace memreel::memtrace {

// These are memreel's own limits, which docs/memtrace.md lists.
inline constexpr size_t kMaxStringBytes = 1 << 20;
inline constexpr size_t kMaxStackFrames = 1 << 16;
inline constexpr size_t kMaxEventBytes = 8 << 20;
inline constexpr size_t kMaxModules = 1 << 16;

inline constexpr uint64_t kStreamMagic = 0xbfaf0003;

enum class Code : uint8_t {
    kBeginStream = 1,
    kEndStream,
    kModuleDump,
    kMark,
    kAddressAllocate = 10,
    kAddressFree,
    kVirtualCommit,
    kVirtualDecommit,
    kHeapCreate = 18,
    kHeapDestroy,
    kHeapAddCore,
    kHeapRemoveCore,
    kHeapAllocate,
    kHeapReallocate,
    kHeapFree,
};

inline constexpr uint64_t kNoScope = 0;
inline constexpr uint64_t kAssetScope = 1;
inline constexpr uint64_t kComponentScope = 2;
// A project's own scope kinds are called this, followed by their number.
inline constexpr std::string_view kOtherScopePrefix = "kind-";

// One event. Only the fields that its code uses have a meaning.
struct Event {
    Code code{};
    uint64_t ticks = 0;
    uint64_t scope_kind = kNoScope;
    uint64_t scope_text = 0;  // in the string table
    uint64_t stack = 0;       // in the stack table
    uint64_t name = 0;        // in the string table
    uint64_t heap = 0;
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t old_address = 0;
    uint64_t origin = 0;  // in files: the offset of the record that began what this one ends
};

constexpr bool has_name(Code code) {
    return code == Code::kMark || code == Code::kAddressAllocate || code == Code::kHeapCreate;
}

struct LoadedModule {
    std::string path;
    uint64_t base = 0;
    uint64_t size = 0;
};

// Keys of Process::properties.
inline constexpr std::string_view kAnchorProperty = "memtrace.anchor";
inline constexpr std::string_view kPointerSizeProperty = "memtrace.pointer_size";
inline constexpr std::string_view kClientProperty = "client";

struct Client {
    std::string platform = "Unknown";
    uint64_t pointer_size = 8;
    uint64_t ticks_per_second = 0;
    uint64_t anchor = 0;  // where MemTrace::InitCommon was at run time
    std::string address;
    std::string executable;

    static Client of(const Process& process);
    Process to_process() const;
};

}  // namespace memreel::memtrace
