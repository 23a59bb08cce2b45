// The calls by which a JIT compiler tells the C++ runtime how to unwind the code that it has generated.

#include "recorder/linking/dynamic_symbols.hpp"
#include "recorder/session/reentrancy_guard.hpp"
#include "recorder/unwind/fallbacks/registered_frames.hpp"

using namespace memreel::recorder;

namespace {

// It is looked up for each call, since libgcc may come and go with a plugin. If nothing defines the function,
// the program has found it only because of the recorder, and has no runtime that would need the table.
void pass_table_on(const char* name, void* table) {
    if (void* next = find_definition(name).address) reinterpret_cast<void (*)(void*)>(next)(table);
}

}  // namespace

extern "C" {

MEMREEL_EXPORT void __register_frame(void* table) {
    pass_table_on("__register_frame", table);
    if (const ReentrancyGuard guard; guard) add_registered_frames(table);
}

MEMREEL_EXPORT void __deregister_frame(void* table) {
    // Other code may come to these addresses.
    if (const ReentrancyGuard guard; guard && remove_registered_frames(table)) session.forget_code();
    pass_table_on("__deregister_frame", table);
}

}  // extern "C"
