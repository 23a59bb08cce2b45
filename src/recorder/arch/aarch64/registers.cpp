#include "recorder/arch/aarch64/registers.hpp"

#include <sys/auxv.h>

namespace memreel::recorder {

std::optional<uint64_t> read_special_register(uint64_t number) {
    constexpr uint64_t kVectorGranules = 46;
    if (number != kVectorGranules || (getauxval(AT_HWCAP) & HWCAP_SVE) == 0) return std::nullopt;
    register uint64_t granules asm("x0");
    // cntd x0. The length is the thread's, so all its frames have the same.
    asm volatile(".inst 0x04e0e3e0" : "=r"(granules));
    return granules;
}

}  // namespace memreel::recorder
