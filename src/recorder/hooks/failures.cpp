#include "recorder/hooks/failures.hpp"

#include <cerrno>

namespace memreel::recorder {

[[gnu::noinline, gnu::cold]] void record_failure(Kind kind, Caller caller, size_t size) {
    const int error = errno;
    if (size == 0 || error == EINVAL) return;
    if (const ReentrancyGuard guard; guard) guard->ring.write(kind, guard->stack_of(caller), size, error);
}

}  // namespace memreel::recorder
