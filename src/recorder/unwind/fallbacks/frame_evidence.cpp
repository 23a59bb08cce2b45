#include "recorder/unwind/fallbacks/frame_evidence.hpp"

#include <algorithm>
#include <array>

#include "recorder/linking/module_finder.hpp"
#include "recorder/safe_read.hpp"

namespace memreel::recorder {
namespace {

constexpr uint64_t kMaxFrameBytes = 8 << 20;
constexpr size_t kFramesThatConvince = 64;
// The reach of a direct call.
constexpr uint64_t kCallReach = uint64_t{1} << 31;

// Whether the frame pointers climb the stack until they come to a real call. Generated code proves nothing on
// the way, as an interpreter may push return addresses that follow no call.
bool chain_leads_to_call(Caller at, const RuleCache& rules) {
    for (size_t frames = 0; frames < kFramesThatConvince; ++frames) {
        FrameRecord record{};
        if (at.bp - at.sp > kMaxFrameBytes || at.bp % 8 != 0 || !read_safely(at.bp, record)) return false;
        record.return_address = strip_signature(record.return_address);
        if (rules.find(record.return_address).kind() == UnwindRule::Kind::kGuessed) return true;
        if (find_module(record.return_address)) return follows_call(record.return_address);
        if (!is_readable(record.return_address & -8)) return false;
        at = {record.return_address, at.bp + sizeof record, record.caller_bp};
    }
    return true;
}

// Whether a function begins between the prologue and the return address, so that the prologue is another's. A
// function that left the frame pointer alone has its own return address among the slots below that, and the
// call before this address tells where it begins. Stale return addresses cannot mislead, as they too name the
// starts of functions.
bool is_prologue_of_another(uint64_t prologue, const Caller& at) {
    std::array<uint64_t, 64> slots{};
    if (!copy_safely(slots.data(), at.sp, std::min(at.bp - at.sp, sizeof slots))) return false;
    return std::ranges::any_of(slots, [&](uint64_t word) {
        const uint64_t slot = strip_signature(word);
        if (slot == 0 || slot - at.pc + kCallReach > 2 * kCallReach) return false;
        const std::optional<uint64_t> callee = direct_callee(slot);
        return callee && *callee > prologue && *callee < at.pc;
    });
}

}  // namespace

bool shows_frame_pointer(Caller at, const RuleCache& rules) {
    at.sp &= ~kEstimated;
    if (!chain_leads_to_call(at, rules)) return false;
    if (!find_module(at.pc)) {
        // An interpreter's prologue may be anywhere. But a frame that was entered by a call of a module's
        // function is that function's, unless it has jumped here.
        FrameRecord record{};
        const std::optional<uint64_t> callee =
            read_safely(at.bp, record) ? direct_callee(strip_signature(record.return_address)) : std::nullopt;
        if (!callee || !find_module(*callee)) return true;
    }
    const std::optional<uint64_t> prologue = find_prologue(at.pc);
    return prologue && !is_prologue_of_another(*prologue, at);
}

}  // namespace memreel::recorder
