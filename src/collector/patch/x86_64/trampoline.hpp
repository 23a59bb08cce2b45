#pragma once

#include <array>

#include "collector/patch/entry_patch.hpp"
#include "collector/patch/x86_64/instructions.hpp"

namespace memreel::collector::x86_64 {

inline constexpr size_t kJumpBytes = 5;
inline constexpr size_t kShortJumpBytes = 2;
// Where indirect branches are tracked, one may land only on this instruction, endbr64.
inline constexpr std::array<uint8_t, 4> kLandingPad = {0xf3, 0x0f, 0x1e, 0xfa};

// A plan with `original`, `trampoline` and `moves`. The relay is at the start of the slot. Throws an Error if
// the instructions do not fit or cannot reach their targets.
EntryPatch build_trampoline(const PatchRequest& request, std::span<const Instruction> displaced);

bool is_relay(uint64_t address, const ReadCode& read);

CodeWrite jump(uint64_t from, uint64_t to);
CodeWrite short_jump(uint64_t from, uint64_t to);

}  // namespace memreel::collector::x86_64
