// The one constructor that a static program runs. It runs the recorder's others only in a recording, so that
// otherwise the recorder makes no system call and touches none of its memory.

#include <sys/auxv.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <span>

#include "recorder/session/environment.hpp"
#include "recorder/session/reentrancy_guard.hpp"
#include "recorder/static/static_linkage.hpp"
#include "recorder/static/wrappers.hpp"
#include "ring/handshake.hpp"
#include "ring/static_note.hpp"

// See recorder.ld.
using Constructor = void (*)();
extern "C" MEMREEL_HIDDEN const Constructor memreel_constructors[], memreel_constructors_end[];

namespace memreel::recorder {
namespace {

[[gnu::used, gnu::section(".note.memreel"), gnu::aligned(4)]] constexpr ring::StaticNote kNote;

std::array<uint8_t, 16> entry_of_malloc() {
    std::array<uint8_t, 16> code{};
    std::memcpy(code.data(), find_wrapped("malloc"), code.size());
    return code;
}

void report_other_wrapper(std::string_view text) {
    if (const ReentrancyGuard guard; guard) guard->ring.write_with_text(Kind::kCaveat, 0, {}, {text});
}

void start_in_recording() {
    const auto unpatched = entry_of_malloc();
    for (const Constructor run : std::span(memreel_constructors, memreel_constructors_end)) run();
    // An allocator other than libc's has been patched by now, if the program has its symbols.
    const bool is_patched = entry_of_malloc() != unpatched;
    turn_on_hooks(!is_patched && !program_wraps_allocator());
    if (!is_patched && program_wraps_allocator()) {
        report_other_wrapper(
            "The program has a __wrap_malloc or the like of its own, in place of the recorder's, so its "
            "blocks "
            "cannot be seen. Link it without that, or dynamically.");
    }
    if (program_wraps_another()) {
        report_other_wrapper(
            "The program has a __wrap_ function of its own in place of one of the recorder's, so some "
            "mappings, "
            "threads or children may be missing.");
    }
}

}  // namespace

// The linker's options name it, which makes the linker take the archive's one object.
extern "C" MEMREEL_HIDDEN void memreel_start_static() {
    if (find_variable(environ, ring::kSessionVariable) == nullptr) return;
    const int saved_errno = errno;
    // A setuid program must not show itself to whoever runs it.
    if (getauxval(AT_SECURE) == 0 && is_in_static_program()) start_in_recording();
    errno = saved_errno;
}

// Before all of the program's.
[[gnu::used, gnu::section(".init_array.00000")]] constexpr Constructor kFirstConstructor =
    memreel_start_static;

}  // namespace memreel::recorder
