#include "recorder/arch/aarch64/machine.hpp"

namespace memreel::recorder {
namespace {

[[gnu::constructor]] void detect_atomic_instructions() {
    has_atomic_instructions = (getauxval(AT_HWCAP) & HWCAP_ATOMICS) != 0;
}

}  // namespace
}  // namespace memreel::recorder
