#include "base/parallel.hpp"

#include <sched.h>

#include <array>

namespace memreel::inline base {

unsigned usable_processors() {
    // The set has room for 8,192 processors, which is the most that Linux can be built for.
    std::array<cpu_set_t, 8> allowed{};
    ::sched_getaffinity(0, sizeof allowed, allowed.data());
    return static_cast<unsigned>(std::max(1, CPU_COUNT_S(sizeof allowed, allowed.data())));
}

}  // namespace memreel::inline base
