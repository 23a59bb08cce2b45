#include "collector/patch/x86_64/instructions.hpp"

#include <absl/cleanup/cleanup.h>
#include <capstone/capstone.h>

#include <cstring>
#include <mutex>

#include "base/error.hpp"

namespace memreel::collector::x86_64 {
namespace {

Instruction::Flow flow_of(csh decoder, const cs_insn& decoded) {
    using enum Instruction::Flow;
    const cs_x86& detail = decoded.detail->x86;
    const cs_x86_op& first = detail.operands[0];
    const bool is_direct = detail.op_count == 1 && first.type == X86_OP_IMM;
    switch (decoded.id) {
        case X86_INS_NOP: return kPadding;
        case X86_INS_INT3: return kBreakpoint;
        case X86_INS_SYSCALL: return kSystemCall;
        case X86_INS_JMP: return is_direct ? kJump : kComputedJump;
        case X86_INS_CALL: {
            // A displaced call pushes its return address before it reads its operand.
            const bool uses_stack = (first.type == X86_OP_MEM && first.mem.base == X86_REG_RSP) ||
                                    (first.type == X86_OP_REG && first.reg == X86_REG_RSP);
            return is_direct ? kCall : uses_stack ? kImmovable : kComputedCall;
        }
        case X86_INS_JECXZ:
        case X86_INS_JRCXZ:
        case X86_INS_LOOP:
        case X86_INS_LOOPE:
        case X86_INS_LOOPNE: return kCountedJump;
        case X86_INS_LCALL:
        case X86_INS_LJMP:
        case X86_INS_XBEGIN: return kImmovable;
        default:
            return is_direct && cs_insn_group(decoder, &decoded, X86_GRP_JUMP) ? kConditionalJump : kPlain;
    }
}

Instruction describe(csh decoder, const cs_insn& decoded, std::span<const uint8_t> bytes) {
    const cs_x86& detail = decoded.detail->x86;
    Instruction instruction{decoded.address, bytes, flow_of(decoder, decoded), 0,
                            detail.encoding.modrm_offset};
    if (instruction.is_direct_jump() || instruction.flow == Instruction::Flow::kCall)
        instruction.target = detail.operands[0].imm;
    for (const cs_x86_op& operand : std::span(detail.operands, detail.op_count)) {
        if (operand.type != X86_OP_MEM ||
            (operand.mem.base != X86_REG_RIP && operand.mem.base != X86_REG_EIP))
            continue;
        instruction.has_relative_operand = true;
        instruction.target = instruction.end() + operand.mem.disp;
        // Some versions of Capstone give wrong offsets for some prefixes.
        const auto displacement = static_cast<int32_t>(operand.mem.disp);
        const size_t offset = instruction.modrm_offset + 1;
        if (operand.mem.base == X86_REG_EIP || offset + sizeof displacement > bytes.size() ||
            std::memcmp(&bytes[offset], &displacement, sizeof displacement) != 0)
            instruction.flow = Instruction::Flow::kImmovable;
    }
    return instruction;
}

}  // namespace

std::vector<Instruction> decode(std::span<const uint8_t> code, uint64_t address) {
    // Capstone fills some global tables on first use, without a lock.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    csh decoder = 0;
    if (const cs_err error = cs_open(CS_ARCH_X86, CS_MODE_64, &decoder); error != CS_ERR_OK)
        throw Error("cannot decode instructions: {}", cs_strerror(error));
    cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn* decoded = cs_malloc(decoder);
    const absl::Cleanup close = [&] {
        cs_free(decoded, 1);
        cs_close(&decoder);
    };

    std::vector<Instruction> instructions;
    while (!code.empty()) {
        const uint8_t* next = code.data();
        size_t left = code.size();
        uint64_t next_address = address;
        instructions.push_back(cs_disasm_iter(decoder, &next, &left, &next_address, decoded)
                                   ? describe(decoder, *decoded, code.first(decoded->size))
                                   : Instruction{address, code.first(1), Instruction::Flow::kImmovable});
        address = instructions.back().end();
        code = code.subspan(instructions.back().bytes.size());
    }
    return instructions;
}

}  // namespace memreel::collector::x86_64
