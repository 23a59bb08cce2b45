#include "recorder/unwind/fallbacks/code_scan.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstring>
#include <memory>
#include <random>
#include <vector>

#include "recorder/arch/x86_64/stack_effects.hpp"

namespace memreel::recorder {
namespace {

bool any_rule(const Caller& /*at*/, UnwindRule /*rule*/) { return true; }

std::optional<UnwindRule> scan_at(size_t position, const std::vector<uint8_t>& code,
                                  bool interrupted = false) {
    const uint64_t pc = reinterpret_cast<uint64_t>(code.data()) + position + (interrupted ? 1 : 0);
    return scan_for_rule({.pc = pc}, interrupted, code, any_rule);
}

TEST(CodeScan, DoesNotTakeTheNextFunctionsReturn) {
    // push rbx; push rbp; sub rsp, 8; call exit; and then another function: push rbx; pop rbx; ret
    const auto rule = scan_at(11, {0x53, 0x55, 0x48, 0x83, 0xec, 8, 0xe8, 0, 0, 0, 0, 0x53, 0x5b, 0xc3});
    ASSERT_TRUE(rule);
    EXPECT_EQ(rule->offset(), 32U);
    EXPECT_EQ(rule->bp_offset(), 24U);
}

TEST(CodeScan, TakesNoByteOfADisplacementForAPrologue) {
    for (const size_t padding : {0, 1, 2}) {
        for (int byte = 0; byte < 256; ++byte) {
            // push rbp; call; call; ud2
            std::vector<uint8_t> code = {0x55, 0xe8, 0xb3, 0, 4, 0, 0xe8, 0xb3, 0, 4, 0, 0x0f, 0x0b};
            code[3] = code[8] = static_cast<uint8_t>(byte);
            code.insert(code.begin(), padding, 0);
            for (const size_t position : {6, 11})
                EXPECT_EQ(scan_at(padding + position, code).value().bp_offset(), 16U) << byte;
        }
    }
}

TEST(CodeScan, FollowsAnInterruptedPrologue) {
    // push rbp; mov rbp, rsp; sub rsp, rax; leave; ret
    const std::vector<uint8_t> code = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x29, 0xc4, 0xc9, 0xc3};
    EXPECT_EQ(scan_at(0, code, true).value().offset(), 8U);
    EXPECT_EQ(scan_at(1, code, true).value().bp_offset(), 16U);
    EXPECT_EQ(scan_at(7, code, true).value().kind(), UnwindRule::Kind::kFromBp);
}

TEST(CodeScan, StaysInsideAnyBytes) {
    std::mt19937 random(1);
    size_t rules = 0;
    for (int round = 0; round < 300; ++round) {
        std::vector<uint8_t> code(1 + random() % 200);
        for (uint8_t& byte : code) byte = static_cast<uint8_t>(random());
        EXPECT_LE(decode_stack_effect(code).length, code.size());
        rules += scan_at(random() % code.size(), code, round % 2 == 0) ? 1 : 0;
    }
    EXPECT_GT(rules, 0U);
}

// This stands for a stack whose only return address is the frame's own. `at.sp` is the size of the frame.
bool fits_frame(const Caller& at, UnwindRule rule) { return rule.offset() == at.sp; }

// After a call that never returns, as of abort, only the stack tells the right rule from others.
TEST(CodeScan, AgreesWithTheTablesOfLibc) {
    dl_find_object libc;
    ASSERT_EQ(_dl_find_object(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc), 0);
    const auto* header = static_cast<const uint8_t*>(libc.dlfo_eh_frame);
    const auto word = [&](size_t index) {
        int32_t value = 0;
        std::memcpy(&value, header + 4 * index, sizeof value);
        return value;
    };
    const auto function = [&](int32_t index) { return header + word(3 + 2 * index); };
    const std::span code(function(0), function(word(2) - 1));
    const auto table = std::make_unique<CallFrameTable>();
    size_t calls = 0;
    size_t agreed = 0;
    size_t agreed_with_stack = 0;
    for (int32_t index = 0; index + 1 < word(2); index += 8) {
        StackEffect effect{.length = 1};
        for (const uint8_t* at = function(index); at < function(index + 1) && effect.length != 0;) {
            effect = decode_stack_effect({at, function(index + 1)});
            const auto pc = reinterpret_cast<uint64_t>(at += effect.length);
            if (effect.kind != StackEffect::Kind::kCall ||
                !table->find(pc - 1, header, static_cast<const uint8_t*>(libc.dlfo_map_start),
                             static_cast<const uint8_t*>(libc.dlfo_map_end)))
                continue;
            // A frame with a frame pointer has two right rules.
            const UnwindRule expected = UnwindRule::simplify(*table);
            if (expected.kind() != UnwindRule::Kind::kFromSp) continue;
            const auto agrees = [&](RuleTest test) {
                const auto rule = scan_for_rule({.pc = pc, .sp = expected.offset()}, false, code, test);
                return rule && rule->kind() == expected.kind() && rule->offset() == expected.offset() &&
                       rule->bp_offset() == expected.bp_offset();
            };
            ++calls;
            agreed += agrees(any_rule) ? 1 : 0;
            agreed_with_stack += agrees(fits_frame) ? 1 : 0;
        }
    }
    EXPECT_GT(calls, 500U);
    EXPECT_GT(agreed, calls * 90 / 100);
    EXPECT_GT(agreed_with_stack, calls * 95 / 100);
}

}  // namespace
}  // namespace memreel::recorder
