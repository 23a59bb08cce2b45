#include "recorder/runtimes/mono_launch.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "recorder/linking/dynamic_symbols.hpp"
#include "recorder/session/environment.hpp"
#include "recorder/system.hpp"

namespace memreel::recorder {
namespace {

constexpr char kVariable[] = "MONO_ENV_OPTIONS";

bool has_changed_variable = false;
const char* original_value = nullptr;

// Mono's own come before the assembly.
std::span<char*> options_in(char** arguments) {
    char** first = arguments[0] != nullptr ? arguments + 1 : arguments;
    char** end = first;
    while (*end != nullptr && **end == '-') ++end;
    return {first, end};
}

std::string_view variable_options() {
    const char* value = find_variable(environ, kVariable);
    return value != nullptr ? value : "";
}

MonoMode mode_of_option(std::string_view option) {
    if (option == "--aot" || option.starts_with("--aot=")) return MonoMode::kCompiler;
    const bool needs_images =
        option.starts_with("--full-aot") || option == "--hybrid-aot" || option.starts_with("--llvmonly");
    return needs_images ? MonoMode::kNeedsImages : MonoMode::kJit;
}

// Never freed. Null if there is no memory.
char* joined(std::initializer_list<std::string_view> parts) {
    size_t size = 1;
    for (const std::string_view part : parts) size += part.size();
    auto* text = static_cast<char*>(map_private(size));
    if (char* out = text) {
        for (const std::string_view part : parts) out = std::ranges::copy(part, out).out;
    }
    return text;
}

}  // namespace

// A host that links Mono statically has mono_main too, but never calls it.
bool program_is_mono() {
    if (find_definition("mono_main", Among::kBeforeRecorder).address == nullptr) return false;
    std::array<char, PATH_MAX> path{};
    read_link("/proc/self/exe", path.data(), path.size() - 1);
    const char* slash = std::strrchr(path.data(), '/');
    return slash != nullptr && std::string_view(slash).starts_with("/mono");
}

MonoMode mode_of(char** arguments) {
    MonoMode mode = MonoMode::kJit;
    for (const char* option : options_in(arguments)) mode = std::max(mode, mode_of_option(option));
    for (const char* rest = variable_options().data(); *rest != '\0'; rest += std::strspn(rest, " \t\n")) {
        const size_t size = std::strcspn(rest, " \t\n");
        mode = std::max(mode, mode_of_option({rest, size}));
        rest += size;
    }
    return mode;
}

void ignore_precompiled_images(char** arguments) {
    // These come after the environment's, and `-O=all` would turn the images on again.
    for (char*& option : options_in(arguments)) {
        const std::string_view word = option;
        if (!word.starts_with("-O=") && !word.starts_with("--optimize=")) continue;
        if (char* longer = joined({word, word.ends_with('=') ? "" : ",", "-aot"})) option = longer;
    }
    original_value = find_variable(environ, kVariable);
    char* variable = joined({kVariable, "=", variable_options(), " -O=-aot --profile=memreel"});
    has_changed_variable = variable != nullptr && putenv(variable) == 0;
}

void restore_mono_options() {
    if (!std::exchange(has_changed_variable, false)) return;
    if (original_value == nullptr) {
        unsetenv(kVariable);
    } else {
        putenv(const_cast<char*>(original_value) - sizeof kVariable);
    }
}

}  // namespace memreel::recorder
