#pragma once

// A patch in A64 replaces one instruction by a branch. So no thread can be in the middle of it, and none has
// to be moved. Where branch targets are checked, a function must begin with a landing pad, which therefore
// stays: `bti`, or `paciasp`, which also signs the return address. The relay takes that signature off again,
// so that the hook is entered as by a call.
//
//   function           slot, within 128 MiB of it
//   [paciasp]          relay:     [autiasp]
//   b relay  ------->             ldr x16, hook;  ldr x17, tag;  br x16
//   ...  <------+      original:  [paciasp]
//               |                 the displaced instruction
//               +---------------- b back

#include "collector/patch/entry_patch.hpp"

namespace memreel::collector::a64 {

EntryPatch plan_entry_patch(const PatchRequest& request, const ReadCode& read);

}  // namespace memreel::collector::a64
