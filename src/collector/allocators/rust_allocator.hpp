#pragma once

// Rust's global allocator. Every allocation of a Rust module calls one of four shims, such as __rust_alloc,
// unless rustc has inlined it, which it may do in the crate that chooses the allocator. So the hooks go as
// far in as it is safe:
//
//   the allocator ends in malloc or jemalloc    those are hooked already, and nothing is inlined past them
//   a shim only jumps on to a function          that function is hooked, as inlined shims call it too
//   otherwise                                   the shim is hooked, and a caveat names its inlined copies

#include "collector/allocators/found_allocator.hpp"

namespace memreel::collector {

// Whether the module has Rust's standard library, and imports neither what the default allocator calls nor a
// shared one. It needs no symbol table.
bool has_own_rust_allocator(const ModuleCode& module);

// `findings` must have the module's other allocators.
void find_rust_allocator(const ModuleCode& module, Findings& findings);

}  // namespace memreel::collector
