#pragma once

// How the calls of a static program come to the hooks. With `--wrap=malloc`, the linker binds each call of
// malloc from another object, libc's too, to `__wrap_malloc`, and `__real_malloc` to the function itself:
//
//   program --> __wrap_malloc --- in a recording ---> the hook ---> __real_malloc
//                     |                                                  ^
//                     +------------------- otherwise --------------------+
//
// make_archive.sh derives the linker's options from these symbols.

#include <string_view>

namespace memreel::recorder {

// Sends calls to the hooks from now on, but those of the allocator only if `with_allocator`.
void turn_on_hooks(bool with_allocator);

// Whether the program wraps one of the same functions itself. Its wrapper is then the one that counts.
bool program_wraps_allocator();
bool program_wraps_another();

// Null unless the function is wrapped.
void* find_wrapped(std::string_view name);

}  // namespace memreel::recorder
