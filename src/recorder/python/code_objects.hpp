#pragma once

// The identity of code objects. Their addresses will not do alone: a module's code is freed once it is
// imported, and the next module's takes its place. So the recorder wraps the deallocator of their type, and
// counts the deaths at each slot of addresses. An address and its slot's count, the *generation*, name one
// code object. A death elsewhere in the slot gives it another name, which costs only a second description.
//
// The counters need no order of their own. A code object that is on a thread's stack is alive, and the GIL
// has ordered its predecessor's death before that.

#include <string_view>

#include "recorder/python/layout.hpp"
#include "recorder/python/session_state.hpp"
#include "recorder/session/channel/ring_writer.hpp"

namespace memreel::recorder::python {

struct CodeDeaths {
    std::atomic<uint32_t> total;
    std::array<std::atomic<uint32_t>, kCodeSlots> by_slot;
};
extern MEMREEL_HIDDEN constinit CodeDeaths code_deaths;

inline size_t slot_of_code(uint64_t code) { return code * 0x9e3779b97f4a7c15 >> 32 & (kCodeSlots - 1); }
inline uint32_t generation_of(uint64_t code) {
    return code_deaths.by_slot[slot_of_code(code)].load(std::memory_order_relaxed);
}

void watch_code_objects(uint64_t code_type);
// For when the interpreter is unloaded with its objects still alive.
void forget_code_objects();

// Sends the name, file and line table of a live code object, unless the collector has them.
void describe_code(const Layout& layout, uint64_t code, RingWriter& ring);

// The characters of a Python string, cut to ring::kMaxTextBytes.
struct Text {
    std::string_view bytes;
    Word character_size;
};
Text text_of(const Layout& layout, uint64_t string);

}  // namespace memreel::recorder::python
