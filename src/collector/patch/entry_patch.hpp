#pragma once

// Redirects a function by overwriting its first instructions with a jump. Unlike binding by symbol, that
// catches calls through pointers and from the function's own module. On x86-64, and much the same in a64/:
//
//   function                      slot, within 2 GiB of it            hook, anywhere
//   [endbr64]                     relay:    jmp *hook  ------------>  records the call, and
//   jmp relay  ---------------->                                      calls `original`
//   rest of the function  <--+    original: the displaced       <-----------+
//                            |              instructions
//                            +------------- jmp back
//
// This file only plans a patch. It changes no process, so the plan can be tested in any memory.
//
// To apply a plan while the threads are stopped:
//   1. write `trampoline`, and tell the hook of `original`;
//   2. set each thread's instruction pointer to moved(pointer);
//   3. do `writes`, in order.
// The program is sound after every single step, so it does not matter when the patcher dies. To undo the
// patch, do `undo`, in order, and move no thread. The slot must stay for ever, as a thread may be in it.
//
// No return address ever points into the slot, so exceptions and unwinders need no tables for it.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace memreel::collector {

// The room that one patch needs for its trampoline.
inline constexpr size_t kPatchSlotBytes = 256;

// Reads a process's code, and returns the number of bytes, which is short where memory ends.
using ReadCode = std::function<size_t(uint64_t address, std::span<uint8_t> out)>;

// What a plan has found out about a function, wherever that is loaded.
struct PatchShape {
    uint64_t jump_bytes = 0;
    uint64_t function_bytes = 0;  // up to the end of the displaced instructions
};

struct PatchRequest {
    uint64_t function = 0;
    uint64_t size = 0;  // of the function, as its symbol gives it
    uint64_t slot =
        0;  // kPatchSlotBytes of executable memory, which a jump reaches from the function's module
    uint64_t hook = 0;
    // If not 0, the relay passes this on, so that many functions can share a hook that is written in
    // assembly.
    uint64_t tag = 0;
    // A shadow stack lets no call be displaced.
    bool has_shadow_stack = false;
    // From an earlier plan. It spares decoding the whole function.
    std::optional<PatchShape> shape;
};

struct CodeWrite {
    uint64_t address = 0;
    std::vector<uint8_t> bytes;
};

struct EntryPatch {
    struct Move {
        uint64_t from = 0;
        uint64_t to = 0;
    };

    uint64_t original = 0;  // calling this does what the function did
    CodeWrite trampoline;
    std::vector<CodeWrite> writes;
    std::vector<CodeWrite> undo;
    std::vector<Move> moves;
    PatchShape shape;

    // Where a thread that has stopped at `pc` must go on: `pc` itself, unless that instruction is displaced.
    uint64_t moved(uint64_t pc) const {
        const auto move = std::ranges::find(moves, pc, &Move::from);
        return move != moves.end() ? move->to : pc;
    }
};

// Throws an Error that says why the function cannot be patched, such as "it is patched already".
EntryPatch plan_entry_patch(const PatchRequest& request, const ReadCode& read);

}  // namespace memreel::collector
