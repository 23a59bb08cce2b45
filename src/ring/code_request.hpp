#pragma once

// How a thread has the collector do something with the file of a module, and waits for that. The recorder
// opens no file itself, as the program might notice the descriptor.
//
//   thread, under a lock                              collector
//   publishes the record that announces the module
//   fills in the request, `state` = kAsked  ------->  sees kAsked, and then reads the rings
//   sleeps on `state`                                 fills in the answer
//   reads the answer  <-----------------------------  `state` = kIdle, wakes the thread
//
// A thread that has waited too long leaves `state` at kAsked, and the image then makes no more requests. All
// accesses are sequentially consistent.

#include <atomic>
#include <cstdint>

namespace memreel::ring {

struct CodeMailbox {
    static constexpr uint32_t kIdle = 0;
    static constexpr uint32_t kAsked = 1;

    struct Request {
        // An address in the module whose FrameTable is wanted. With 0, the collector only reads the rings.
        uint64_t address = 0;
        // Where to put the table in the shared file. It is left out if it needs more room.
        uint64_t offset = 0;
        uint64_t room = 0;
    };
    struct Answer {
        uint64_t table_bytes = 0;           // 0 if the module has none
        bool keeps_frame_pointers = false;  // its compiler always does, as Go's
    };

    std::atomic<uint32_t> state{kIdle};  // a futex
    Request request;
    Answer answer;
};

// A module's .debug_frame, which is not loaded with it, and an .eh_frame without an index, in a form that the
// recorder can search:
//
//   | uint64_t count | FrameTableEntry[count], sorted | CIEs and FDEs, as .eh_frame has them |
//
// Its addresses are those of the module's file, without the load bias.
struct FrameTableEntry {
    uint64_t function;
    uint64_t offset;  // of the FDE, from the start of the table
};

}  // namespace memreel::ring
