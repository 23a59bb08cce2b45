#include "model/note.hpp"

#include <array>

namespace memreel::inline model {

std::string_view name_of(NoteKind kind) {
    static constexpr std::array<std::string_view, kNoteKinds> kNames = {
        "mark",         "anomaly",     "heap-create",       "heap-destroy",
        "heap-reset",   "core-add",    "core-remove",       "reserve",
        "release",      "commit",      "decommit",          "unmap",
        "thread-start", "thread-name", "module-load",       "module-unload",
        "fork",         "exec",        "inherited-free",    "collection",
        "code-load",    "code-unload", "failed-allocation", "first-kept",
        "allocator",    "old-blocks"};
    return index_of(kind) < kNames.size() ? kNames[index_of(kind)] : "unknown";
}

std::string_view describe_anomaly(const Note& note) {
    switch (static_cast<AnomalyKind>(note.value)) {
        case AnomalyKind::kAllocateLive: return "allocation of an address that is already live";
        case AnomalyKind::kFreeUnknown: return "free of an address that is not live";
        case AnomalyKind::kReallocateUnknown: return "reallocation of an address that is not live";
        case AnomalyKind::kMoveUnknown: return "move of an address that is not live";
        case AnomalyKind::kUnknownHeap: return "use of a heap that does not exist";
        case AnomalyKind::kRemoveUnknownCore: return "removal of core that the heap does not have";
        case AnomalyKind::kReserveReserved: return "reservation of an address that is already reserved";
        case AnomalyKind::kReleaseUnknown: return "release of an address that is not reserved";
        case AnomalyKind::kPopWithoutScope: return "scope pop without a push";
        case AnomalyKind::kImported: break;
    }
    return note.text;
}

}  // namespace memreel::inline model
