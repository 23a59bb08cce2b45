// There are two ways to leave a function's entry. The usual jump takes five bytes. A short one takes two, and
// leads to the usual one in the padding before the function:
//
//   padding:  jmp relay
//   entry:    jmp padding
//
// The way that displaces one instruction alone is preferred, because then no thread can be in the middle of
// the overwritten bytes, not even one whose registers are out of sight in the frame of a signal handler.

#include "collector/patch/entry_patch.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "collector/patch/x86_64/trampoline.hpp"

namespace memreel::collector {
namespace x86_64 {
namespace {

// Compilers align functions to this. Of each such block, the last five bytes are left to the function that
// follows, so that the patches of two neighbours never overlap.
constexpr uint64_t kFunctionAlignment = 16;
constexpr size_t kMaxFunctionBytes = 1 << 20;

std::vector<uint8_t> bytes_at(uint64_t address, size_t size, const ReadCode& read) {
    std::vector<uint8_t> bytes(size);
    bytes.resize(read(address, bytes));
    return bytes;
}

// Whether the code ends in ret, ud2, a jump, or a call that does not return.
bool ends_a_function(std::span<const uint8_t> code) {
    const auto back = [&](size_t distance) { return code[code.size() - distance]; };
    return back(1) == 0xc3 || back(2) == 0xeb || back(5) == 0xe9 || back(5) == 0xe8 ||
           (back(2) == 0x0f && back(1) == 0x0b) || (back(2) == 0xff && (back(1) & 0xf8) == 0xe0) ||
           (back(6) == 0xff && back(5) == 0x25);
}

// Whether a jump fits right before the function, in padding that never runs.
bool has_padding_before(uint64_t function, const ReadCode& read) {
    const std::vector<uint8_t> before =
        bytes_at(function - 2 * kFunctionAlignment, 2 * kFunctionAlignment, read);
    if (function % kFunctionAlignment != 0 || before.size() != 2 * kFunctionAlignment) return false;
    // An earlier patch that was undone has left its jump there.
    const Instruction last = decode(std::span(before).last(kJumpBytes), function - kJumpBytes).front();
    if (last.flow == Instruction::Flow::kJump && last.end() == function && is_relay(last.target, read))
        return true;
    for (size_t size = kJumpBytes; size < kFunctionAlignment; ++size) {
        if (ends_a_function(std::span(before).first(before.size() - size)) &&
            std::ranges::all_of(decode(std::span(before).last(size), function - size),
                                &Instruction::is_filler))
            return true;
    }
    return false;
}

class EntryPlanner {
public:
    EntryPlanner(const PatchRequest& request, const ReadCode& read)
        : request_(request),
          read_(read),
          code_(bytes_at(request.function, std::min(request.size, kMaxFunctionBytes) + kFunctionAlignment,
                         read)),
          end_(request.function + std::min(request.size, kMaxFunctionBytes)) {
        if (request.size == 0) throw Error("its symbol has no size");
        if (code_.size() < end_ - request.function) throw Error("its code cannot be read");
        const bool has_pad = request.size > kLandingPad.size() &&
                             std::equal(kLandingPad.begin(), kLandingPad.end(), code_.begin());
        entry_ = request.function + (has_pad ? kLandingPad.size() : 0);
        body_ = decode(code_between(entry_, end_), entry_);
    }

    EntryPatch plan() const {
        if (body_[0].flow == Instruction::Flow::kBreakpoint) throw Error("a debugger has a breakpoint on it");
        if (is_patched()) throw Error("it is patched already");
        if (request_.shape) return plan_with(request_.shape->jump_bytes);
        const size_t first = body_[0].bytes.size();
        if (first >= kJumpBytes || !has_padding_before(request_.function, read_))
            return plan_with(kJumpBytes);
        const bool prefers_short = first >= kShortJumpBytes;
        try {
            return plan_with(prefers_short ? kShortJumpBytes : kJumpBytes);
        } catch (const Error&) {
            return plan_with(prefers_short ? kJumpBytes : kShortJumpBytes);
        }
    }

private:
    std::span<const uint8_t> code_between(uint64_t begin, uint64_t end) const {
        return std::span(code_).subspan(begin - request_.function, end - begin);
    }

    bool is_patched() const {
        if (body_[0].flow != Instruction::Flow::kJump) return false;
        return body_[0].target == request_.function - kJumpBytes || is_relay(body_[0].target, read_);
    }

    // A function that is shorter than the jump may be followed by padding.
    bool has_room_until(uint64_t limit) const {
        if (limit <= end_) return true;
        const uint64_t block_end = (end_ + kFunctionAlignment - 1) / kFunctionAlignment * kFunctionAlignment;
        if (limit > block_end - kJumpBytes || block_end > request_.function + code_.size()) return false;
        return std::ranges::all_of(
            decode(code_between(end_, block_end), end_),
            [&](const Instruction& filler) { return filler.address >= limit || filler.is_filler(); });
    }

    // The instructions that the jump overwrites, and then as many more as it takes for no jump from the rest
    // of the function to lead into them. A jump to the entry itself is as good as a call.
    std::span<const Instruction> displaced_by(size_t jump_bytes) const {
        size_t count = 1;
        while (count < body_.size() && body_[count].address < entry_ + jump_bytes) ++count;
        const size_t overwritten = count;
        for (size_t later = count; later < body_.size(); ++later) {
            const Instruction& branch = body_[later];
            if (!branch.is_direct_jump() || branch.target <= entry_ ||
                branch.target >= body_[count - 1].end())
                continue;
            count = later + 1;
        }
        const auto is_table_jump = [](const Instruction& instruction) {
            return instruction.flow == Instruction::Flow::kComputedJump && !instruction.has_relative_operand;
        };
        if (count > overwritten && std::ranges::any_of(body_, is_table_jump))
            throw Error("a loop with a computed jump leads back to its first instructions");
        return std::span(body_).first(count);
    }

    void check_movable(std::span<const Instruction> displaced, size_t jump_bytes) const {
        for (const Instruction& instruction : displaced) {
            if (instruction.flow == Instruction::Flow::kImmovable)
                throw Error("its instruction at offset {} cannot be moved",
                            instruction.address - request_.function);
            if (!instruction.is_call()) continue;
            if (&instruction != &displaced.back() || instruction.end() < entry_ + jump_bytes)
                throw Error("a call would return into its first instructions");
            if (request_.has_shadow_stack)
                throw Error("it begins with a call, and the program has a shadow stack");
        }
    }

    EntryPatch plan_with(size_t jump_bytes) const {
        if (!has_room_until(entry_ + jump_bytes)) throw Error("it is too short to hold a jump");
        const std::span<const Instruction> displaced = displaced_by(jump_bytes);
        check_movable(displaced, jump_bytes);
        EntryPatch patch = build_trampoline(request_, displaced);
        patch.shape = {jump_bytes, displaced.back().end() - request_.function};
        CodeWrite exit = jump(entry_, request_.slot);
        if (jump_bytes == kShortJumpBytes) {
            const uint64_t padding = request_.function - kJumpBytes;
            patch.writes.push_back(jump(padding, request_.slot));
            exit = short_jump(entry_, padding);
        }
        patch.writes.push_back(exit);
        // The jump in the padding stays, as a thread may be about to take it.
        const std::span<const uint8_t> old = code_between(entry_, entry_ + jump_bytes);
        patch.undo.push_back({entry_, {old.begin(), old.end()}});
        return patch;
    }

    const PatchRequest& request_;
    const ReadCode& read_;
    std::vector<uint8_t> code_;  // of the function, and a little more
    uint64_t end_;
    uint64_t entry_ = 0;  // behind the landing pad, which must stay
    std::vector<Instruction> body_;
};

}  // namespace
}  // namespace x86_64

EntryPatch plan_entry_patch(const PatchRequest& request, const ReadCode& read) {
    PatchRequest needed = request;
    if (request.shape) needed.size = request.shape->function_bytes;
    return x86_64::EntryPlanner(needed, read).plan();
}

}  // namespace memreel::collector
