#pragma once

// An interpreter of seccomp filters, by which both sides learn what the recorder may ask of the kernel.

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace memreel::ring {
namespace bpf {

inline uint32_t calculate(uint16_t operation, uint32_t a, uint32_t b) {
    switch (operation) {
        case BPF_ADD: return a + b;
        case BPF_SUB: return a - b;
        case BPF_MUL: return a * b;
        case BPF_DIV: return b == 0 ? 0 : a / b;
        case BPF_OR: return a | b;
        case BPF_AND: return a & b;
        case BPF_XOR: return a ^ b;
        case BPF_LSH: return a << b % 32;
        case BPF_RSH: return a >> b % 32;
        default: return -a;
    }
}

inline uint32_t jump_length(const sock_filter& jump, uint32_t a, uint32_t b) {
    switch (BPF_OP(jump.code)) {
        case BPF_JEQ: return a == b ? jump.jt : jump.jf;
        case BPF_JGT: return a > b ? jump.jt : jump.jf;
        case BPF_JGE: return a >= b ? jump.jt : jump.jf;
        case BPF_JSET: return (a & b) != 0 ? jump.jt : jump.jf;
        default: return jump.k;
    }
}

}  // namespace bpf

// What the filter returns for a call. It may be one that the kernel is about to refuse.
inline uint32_t verdict_of(std::span<const sock_filter> filter, const seccomp_data& call) {
    const auto words = std::bit_cast<std::array<uint32_t, sizeof call / 4>>(call);
    std::array<uint32_t, BPF_MEMWORDS> memory{};
    const auto load = [&](const sock_filter& step) -> uint32_t {
        switch (BPF_MODE(step.code)) {
            case BPF_ABS: return words[step.k / 4 % words.size()];
            case BPF_MEM: return memory[step.k % memory.size()];
            case BPF_LEN: return sizeof call;
            default: return step.k;
        }
    };
    uint32_t a = 0;
    uint32_t x = 0;
    for (size_t at = 0; at < filter.size(); ++at) {
        const sock_filter& step = filter[at];
        const uint32_t operand = BPF_SRC(step.code) == BPF_X ? x : step.k;
        switch (BPF_CLASS(step.code)) {
            case BPF_LD: a = load(step); break;
            case BPF_LDX: x = load(step); break;
            case BPF_ST: memory[step.k % memory.size()] = a; break;
            case BPF_STX: memory[step.k % memory.size()] = x; break;
            case BPF_ALU: a = bpf::calculate(BPF_OP(step.code), a, operand); break;
            case BPF_JMP: at += bpf::jump_length(step, a, operand); break;
            case BPF_MISC: a = x = BPF_MISCOP(step.code) == BPF_TAX ? a : x; break;
            default: return BPF_RVAL(step.code) == BPF_A ? a : step.k;
        }
    }
    return SECCOMP_RET_KILL_THREAD;
}

}  // namespace memreel::ring
