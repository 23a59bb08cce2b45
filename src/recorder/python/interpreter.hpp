#pragma once

// The CPython of this process: how it is found, and what the recorder knows of it.
//
// The recorder sets no profile function, so Python code that does not allocate pays nothing. Each hook reads
// the calling thread's frames instead (frame_chain.hpp), and merges them with the native stack
// (mixed_stack.hpp). The small objects come through Python's own interface for allocators (object_hooks.hpp).

#include <atomic>

#include "recorder/linking/mapped_elf.hpp"
#include "recorder/linking/module_finder.hpp"
#include "recorder/python/layout.hpp"
#include "recorder/session/channel/ring_writer.hpp"

namespace memreel::recorder::python {

struct Interpreter {
    // Whether a frame is the interpreter's own, and so is left out of stacks.
    bool owns(uint64_t pc) const { return (module.contains(pc) && !is_in_host) || launcher.contains(pc); }

    Layout layout;
    const link_map* map;
    Extent module;
    // The module is an executable that has Python linked in, so its frames may be the program's own.
    bool is_in_host;
    Extent launcher;  // a `python` that only calls libpython
    Extent libc;
    Extent recorder;
    Extent loop;  // _PyEval_EvalFrameDefault
    // The loader, if asking for a thread's state may call it, and so must not be done on its behalf.
    Extent reentered_loader;
    uint64_t code_type;

    // The state of the thread that has the GIL, and that of the calling thread. 0 if there is none.
    uint64_t (*running_thread)();
    uint64_t (*own_thread)();
    int (*is_initialized)();
    int (*is_finalizing)();
};

// Null unless the process has an interpreter whose frames can be read.
const Interpreter* known_interpreter();

// To be called when a session has begun. It takes a lock of the loader.
void look_for_interpreter();
// For a module that a stack runs through for the first time, which is how a later dlopen is noticed.
void examine_module(const ModuleLocation& module);
// After modules were unloaded.
void notice_unloads();
// Tells the collector, once for each image, that there is an interpreter, or why it is not recorded.
void announce_interpreter(RingWriter& ring, bool is_wanted);

template <class Function>
bool look_up(const MappedElf& module, std::string_view name, Function*& function) {
    function = reinterpret_cast<Function*>(module.find(name));
    return function != nullptr;
}

}  // namespace memreel::recorder::python
