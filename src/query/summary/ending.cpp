#include "query/summary/ending.hpp"

#include <cstring>

namespace memreel::query {

std::string describe_ending(const std::optional<Ending>& ending) {
    if (!ending) return "";
    const uint32_t status = ending->status;
    switch (ending->kind) {
        case EndKind::kExit: return fmt::format("exited with status {}", status);
        case EndKind::kSignal: {
            const char* name = ::sigabbrev_np(static_cast<int>(status));
            return name != nullptr ? fmt::format("killed by SIG{}", name)
                                   : fmt::format("killed by signal {}", status);
        }
        case EndKind::kExec: return "replaced by exec";
        case EndKind::kStopped: return "still running when the recording stopped";
        case EndKind::kDetached: return "still running when memreel detached";
        default: return "";
    }
}

}  // namespace memreel::query
