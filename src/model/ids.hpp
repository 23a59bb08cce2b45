#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memreel::inline model {

// Ids are positions in the tables of a Catalog. Each has a type of its own, so that they cannot be mixed up.
enum class StringId : uint32_t { kEmpty };
enum class ModuleId : uint32_t { kNone };
// The first two frames are markers. They stand outermost in a stack that was too deep to keep whole, or that
// could not be unwound further.
enum class FrameId : uint32_t { kTruncated, kUnwindStopped, kFirstReal };
enum class StackId : uint32_t { kEmpty };
enum class ScopeId : uint32_t { kNone };
enum class HeapId : uint32_t { kNone };
enum class SiteId : uint32_t {};

// The system's id of a thread, or 0 if the source has none.
enum class ThreadId : uint32_t { kUnknown };

// The position of a row in the trace. An event is one or more rows: see RowKind.
using Step = uint64_t;

// Time since the trace began, in units of Process::ticks_per_second.
using Ticks = uint64_t;

template <class Id>
requires std::is_enum_v<Id>
constexpr size_t index_of(Id id) { return static_cast<size_t>(id); }

}  // namespace memreel::inline model
