#include "recorder/arch/x86_64/code_inspection.hpp"

#include <ucontext.h>

#include <algorithm>
#include <array>

#include "recorder/arch/machine.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/unwind/dwarf_reader.hpp"
#include "recorder/unwind/eh_frame.hpp"

namespace memreel::recorder {
namespace {

constexpr uint64_t kCodePageBytes = 4096;
// Few functions are longer.
constexpr uint64_t kMaxPrologueDistance = 32 << 10;

constexpr uint8_t kDirectCall = 0xe8;
constexpr size_t kDirectCallBytes = 5;

// The bytes that end at `end`. Those in an unreadable page before its own are 0.
template <size_t kBytes>
std::optional<std::array<uint8_t, kBytes>> bytes_before(uint64_t end) {
    std::array<uint8_t, kBytes> bytes{};
    if (read_safely(end - kBytes, bytes)) return bytes;
    bytes = {};
    const size_t in_page = std::min<size_t>((end - 1) % kCodePageBytes + 1, kBytes);
    if (!copy_safely(bytes.data() + kBytes - in_page, end - in_page, in_page)) return std::nullopt;
    return bytes;
}

// The length of the instruction, if it is `call r/m64` (ff /2), or else 0. It reads three bytes.
size_t indirect_call_bytes(const uint8_t* code) {
    const int mode = code[1] >> 6;
    const int base = code[1] & 7;
    if (code[0] != 0xff || (code[1] >> 3 & 7) != 2) return 0;
    if (mode == 3) return 2;
    const bool has_index = base == 4;
    const bool is_absolute = mode == 0 && (has_index ? code[2] & 7 : base) == 5;
    return 2 + (has_index ? 1 : 0) + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

}  // namespace

bool follows_call(uint64_t return_address) {
    constexpr size_t kLongestCall = 7;
    const auto before = bytes_before<kLongestCall>(return_address);
    if (!before) return false;
    std::array<uint8_t, kLongestCall + 1> code{};
    std::ranges::copy(*before, code.begin());
    for (size_t length = 2; length <= kLongestCall; ++length) {
        if (indirect_call_bytes(&code[kLongestCall - length]) == length) return true;
    }
    return code[kLongestCall - kDirectCallBytes] == kDirectCall;
}

std::optional<uint64_t> direct_callee(uint64_t return_address) {
    const auto code = bytes_before<kDirectCallBytes>(return_address);
    if (!code || code->front() != kDirectCall) return std::nullopt;
    return return_address + DwarfReader(code->data() + 1, code->data() + code->size()).fixed<int32_t>();
}

std::optional<UnwindRule> rule_from_epilogue(uint64_t return_address) {
    std::array<uint8_t, 32> code{};
    const size_t size = std::min<size_t>(code.size(), kCodePageBytes - return_address % kCodePageBytes);
    if (!copy_safely(code.data(), return_address, size)) return std::nullopt;

    int64_t popped = 0;  // bytes
    std::optional<int64_t> saved_bp;
    for (DwarfReader in(code.data(), code.data() + size); !in.failed();) {
        const uint8_t operation = in.byte();
        if (operation == 0xc3) {  // ret
            const int64_t words = popped / 8 + 1;
            const int64_t bp_words = saved_bp ? words - *saved_bp / 8 : 0;
            // A lone `ret` is one byte, which any data may have too.
            if (popped <= 0 || popped % 8 != 0 || words >= 1 << 20 || bp_words >= 1 << 8) break;
            return UnwindRule(UnwindRule::Kind::kFromSp, words, bp_words);
        }
        if (operation == 0x5d) saved_bp = popped;
        const bool pops = operation == 0x41 ? (in.byte() & 0xf8) == 0x58  // pop r8 to r15
                                            : (operation & 0xf8) == 0x58 && operation != 0x5c;  // not rsp
        if (pops) {
            popped += 8;
        } else if (operation == 0x48) {  // add rsp, imm8 or imm32
            const uint8_t form = in.byte();
            if ((form != 0x83 && form != 0x81) || in.byte() != 0xc4) break;
            const int32_t bytes = form == 0x83 ? in.fixed<int8_t>() : in.fixed<int32_t>();
            if (bytes < 0) break;
            popped += bytes;
        } else if (operation != 0x90) {  // nop
            break;
        }
    }
    return std::nullopt;
}

// The kernel has put a ucontext_t at rsp.
bool complete_row(uint64_t return_address, bool was_found, CallFrameTable& table) {
    // In DWARF's order.
    constexpr std::array<int32_t, kRegisters> kPlaces = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                         REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                         REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    if (was_found) return true;
    if (auto code = kReturnFromSignal; !read_safely(return_address, code) || code != kReturnFromSignal)
        return false;
    CallFrameRow row{
        .cfa = {RegisterRule::Kind::kInRegister, kStackPointer, offsetof(ucontext_t, uc_mcontext)}};
    for (size_t number = 0; number < kRegisters; ++number)
        row.registers[number] = {RegisterRule::Kind::kAtOffset, 0, 8 * kPlaces[number]};
    table.assign(row, true);
    return true;
}

std::optional<uint64_t> find_prologue(uint64_t return_address) {
    constexpr size_t kPiece = 256;
    constexpr size_t kMoveBytes = 3;
    // The pieces overlap, so that an instruction lies whole in one of them.
    for (uint64_t end = return_address; return_address - end < kMaxPrologueDistance;
         end -= kPiece - kMoveBytes) {
        const auto code = bytes_before<kPiece>(end);
        if (!code) break;
        for (size_t back = kMoveBytes; back <= kPiece; ++back) {
            const uint8_t* at = code->data() + kPiece - back;
            // Assemblers differ in which of its two encodings they choose.
            if (at[0] == 0x48 && ((at[1] == 0x89 && at[2] == 0xe5) || (at[1] == 0x8b && at[2] == 0xec)))
                return end - back;
        }
    }
    return std::nullopt;
}

}  // namespace memreel::recorder
