#pragma once

// For a hook that the loader binds by its name: see linking/binding.hpp.
#define MEMREEL_EXPORT __attribute__((visibility("default")))
// For what must run in the frame of the hook, or is on its hot path.
#define MEMREEL_INLINE inline __attribute__((always_inline))
// Lets the compiler address a variable of another file without the GOT.
#define MEMREEL_HIDDEN __attribute__((visibility("hidden")))
