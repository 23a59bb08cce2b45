#pragma once

// The hooks of a recorder that was loaded into a running program. The loader has bound the program's calls
// long ago, so the collector patches the entry of each real function. This file lists those functions.
//
// A patch catches more than preloading does: also the calls of an allocator to itself, and those within libc.
// The hooks do not expect these, so two thunks keep them away:
//
//   program --> patched entry --> entrance --> hook --> onward thunk --> original
//                                    |                                      ^
//                                    +------ a call from inner code --------+
//
// The entrance tells by the return address. An allocator may reach another of its functions by a jump, so the
// onward thunk calls it, and its return address counts as inner code too.

#include <cstdint>
#include <string_view>

#include "recorder/attributes.hpp"
#include "recorder/linking/mapped_elf.hpp"
#include "ring/errand.hpp"

namespace memreel::recorder {

extern MEMREEL_HIDDEN constinit ring::AttachState attach_state asm("memreel_own_attach_state");

// Lists a function of an allocator, and returns what the hook must call in its place. 0 if the module lacks
// the function, or it is listed already under another name.
uint64_t add_allocator_hook(const MappedElf& allocator_module, std::string_view name, uint64_t hook);

// Gives each listed function room for a trampoline, and tells glibc's allocator from the rest of libc.
void prepare_for_patches(uint64_t libc_malloc_begin, uint64_t libc_malloc_end);

// What a hook must call to reach this function: its onward thunk if it is listed, and else the function.
void* past_patch(void* function);

}  // namespace memreel::recorder
