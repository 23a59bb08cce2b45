#pragma once

// What lies around a thread pointer. The ELF ABI has two layouts. glibc puts either at the top of the stack
// that it maps for a thread, and gives the first thread a mapping of its own.
//
//   x86-64,  variant II   stack | libraries' variables | executable's ^ glibc's record
//   AArch64, variant I    stack | glibc's record ^ header | executable's variables | libraries'
//
// Addresses rise to the right, and ^ is the thread pointer.

#if defined(__aarch64__)
#include "collector/snapshot/threads/aarch64/thread_layout.hpp"
#else
#include "collector/snapshot/threads/x86_64/thread_layout.hpp"
#endif
