#pragma once

// The heap `python`. pymalloc carves objects of up to 512 bytes from *arenas*, and passes larger ones on to
// its raw allocator, which is malloc:
//
//   PyObject_Malloc, PyMem_Malloc --> hook --> pymalloc --+--> hook --> mmap      an arena: kMapByAllocator
//                                      |                  |
//                                      |                  +--> hook --> malloc    the heap `malloc`
//                                      |                        |
//                                      +-- the heap `python`, unless this hook has seen the same block
//
// So each block is counted once. The hooks go only on Python's stock allocators, and so lie beneath those of
// tracemalloc, which puts back what it found when it stops. They stay for the life of the process, and pass
// calls on while nothing is recorded.

#include "recorder/attributes.hpp"
#include "recorder/linking/mapped_elf.hpp"

namespace memreel::recorder::python {

// The calling thread's current call of Python's allocator.
struct AllocatorCall {
    uint64_t raw_block = 0;  // what malloc has last returned to Python
    bool is_raw_resized = false;
    bool has_gil = false;  // there is such a call
    bool is_checking = false;
};
extern MEMREEL_HIDDEN constinit thread_local AllocatorCall in_allocator;

// False if the module lacks a function.
bool find_allocator_interface(const MappedElf& module);

// For a process in which none of Python's code has run yet.
void hook_default_allocators();
// Must not be called while Python is starting, as it then swaps its raw allocator for moments, and would swap
// the hook away.
void hook_objects();
// May be called at any time. From then on each new arena calls hook_objects(), since Python chooses its
// allocators anew when it starts with PYTHONMALLOC or -X dev.
void hook_arenas();
// For an interpreter that starts a second time, and may have reset all its allocators.
void restore_arena_hooks();

// Whether another's hooks were on the allocators first.
bool objects_are_out_of_reach();

}  // namespace memreel::recorder::python
