// libFuzzer's entry points. MEMREEL_FUZZ names the target, and the last argument is the corpus folder.

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "base/error.hpp"
#include "fuzz/targets.hpp"

namespace {
const memreel::fuzz::Target* target = nullptr;
}

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
    const auto all = memreel::fuzz::targets();
    const char* const name = std::getenv("MEMREEL_FUZZ");
    const auto found = std::ranges::find(all, name != nullptr ? name : "", &memreel::fuzz::Target::name);
    if (found == all.end()) {
        for (const auto& known : all) fmt::print("{}\n", known.name);
        std::exit(name != nullptr ? 2 : 0);
    }
    target = &*found;
    int number = 0;
    for (const std::string& seed : target->seeds())
        std::ofstream(fmt::format("{}/seed-{}", (*argv)[*argc - 1], ++number)) << seed;
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    try {
        target->run({reinterpret_cast<const char*>(data), size});
    } catch (const memreel::Error&) {
        return 0;
    }
    return 0;
}
