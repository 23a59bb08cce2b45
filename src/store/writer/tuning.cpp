#include "store/writer/tuning.hpp"

#include <absl/strings/numbers.h>

#include <cstdlib>

#include "base/error.hpp"

namespace memreel::store {

size_t processors_asked_for() {
    const char* text = std::getenv("MEMREEL_PROCESSORS");
    if (text == nullptr || *text == '\0') return 0;
    size_t processors = 0;
    if (!absl::SimpleAtoi(text, &processors) || processors < 1 || processors > 1024)
        throw Error("MEMREEL_PROCESSORS must be a number from 1 to 1024");
    return processors;
}

}  // namespace memreel::store
