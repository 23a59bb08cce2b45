// What is particular to AArch64's frames: on made-up stacks, and in functions that are written in assembly
// here.

#include <gtest/gtest.h>
#include <sys/auxv.h>

#include <csignal>
#include <memory>
#include <vector>

#include "recorder/fake_stack.hpp"
#include "recorder/libc/c_library.hpp"
#include "recorder/linking/module_finder.hpp"
#include "recorder/unwind/unwinder.hpp"

// Each function calls its argument, and NAME_back is the return address of that call.
asm(R"(
    .pushsection .text
    .arch_extension sve
    .macro function name
    .balign 4
    .globl \name, \name\()_back
\name:
    hint #34
    .endm

    function signs_with_key_b
    .cfi_startproc
    .cfi_b_key_frame
    hint #27
    .cfi_negate_ra_state
    str x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -16
    blr x0
signs_with_key_b_back:
    ldr x30, [sp], #16
    hint #31
    ret
    .cfi_endproc

    function has_vectors
    .cfi_startproc
    stp x29, x30, [sp, #-16]!
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    addvl sp, sp, #-2
    // CFA = sp + 16 + 16 * VG
    .cfi_escape 0x0f, 8, 0x8f, 16, 0x92, 46, 0, 0x40, 0x1e, 0x22
    blr x0
has_vectors_back:
    addvl sp, sp, #2
    ldp x29, x30, [sp], #16
    ret
    .cfi_endproc

    function returns_by_x19
    .cfi_startproc
    .cfi_return_column x19
    str x19, [sp, #-16]!
    .cfi_def_cfa_offset 16
    mov x19, x30
    blr x0
returns_by_x19_back:
    mov x30, x19
    ldr x19, [sp], #16
    ret
    .cfi_endproc

    function without_table
    sub sp, sp, #1, lsl #12
    stp d8, d9, [sp, #-64]!
    stp x29, x30, [sp, #16]
    add x29, sp, #16
    blr x0
without_table_back:
    cmp x0, #1
    b 1f
    brk #0
1:  ldp x29, x30, [sp, #16]
    ldp d8, d9, [sp], #64
    add sp, sp, #1, lsl #12
    ret

    function never_returns
    str x30, [sp, #-16]!
    bl without_table
never_returns_back:
    // The next function.
    str x30, [sp, #-16]!
    ldr x30, [sp], #16
    ret

    function like_plt
    adrp x16, like_plt
    ldr x17, [x16]
    add x16, x16, #8
    br x17
    .popsection
)");

using Calling = void(void (*callee)());
extern "C" Calling signs_with_key_b, has_vectors, returns_by_x19, without_table;
extern "C" const char signs_with_key_b_back[], has_vectors_back[], returns_by_x19_back[],
    without_table_back[], never_returns_back[], like_plt[];

namespace memreel::recorder {
namespace {

using Kind = UnwindRule::Kind;
using Addresses = std::vector<uint64_t>;

uint64_t address(const char* code) { return reinterpret_cast<uint64_t>(code); }

// Each slot holds its own address, so the caller's registers tell where they were loaded from.
Caller leave(UnwindRule rule, Caller at) {
    EXPECT_TRUE(rule.apply(at, [](uint64_t slot, uint64_t& value) { return value = slot, true; }));
    return at;
}

TEST(ArmRule, HoldsAReturnAddressNearEitherEndOfAnyFrame) {
    for (const int64_t size : {32, 1024, 4096, 100'000, (2 << 20) - 16}) {
        for (const int64_t slot :
             {int64_t{16}, std::min<int64_t>(size - 8, 1016), std::max<int64_t>(size - 1024, 16), size - 8}) {
            for (const int64_t gap : {8, 16}) {
                const Caller outer =
                    leave(UnwindRule::of(Kind::kFromSp, {size, slot, slot - gap}).value(), {0, 4096, 0});
                EXPECT_EQ(Addresses({outer.sp, outer.pc, outer.bp}),
                          Addresses({4096UL + size, 4096UL + slot, 4096UL + slot - gap}));
            }
        }
    }
}

TEST(ArmRule, RefusesWhatItCannotHold) {
    for (const UnwindRule::Layout layout : {UnwindRule::Layout{2 << 20, 8},
                                            {8192, 4096},
                                            {24, 8},
                                            {16, 16},
                                            {16, -8},
                                            {64, 40, 0},
                                            {32, 8, 16}})
        EXPECT_FALSE(UnwindRule::of(Kind::kFromSp, layout)) << layout.cfa << " " << layout.return_address;
}

TEST(ArmRule, ACallersFrameRecordSetsAnEstimateRight) {
    const UnwindRule with_record = UnwindRule::of(Kind::kFromSp, {96, 24, 16}).value();
    const uint64_t estimate = leave(UnwindRule::guessed(), {0, 4096, 4096}).sp;
    EXPECT_EQ(estimate, 4112 + kEstimated);
    EXPECT_EQ(leave(with_record, {0, estimate, 4800 + 16}).sp, 4800 + 96U);
    // x29 has some other value.
    EXPECT_EQ(leave(with_record, {0, estimate, 1}).sp, 4112 + 96U);
}

TEST(ArmCode, AnEpilogueAndAPrologueTellTheSameFrame) {
    const uint64_t back = address(without_table_back);
    const Caller exact = leave(rule_from_epilogue(back).value(), {back, 8192, 8208});
    const Caller guessed = leave(guess_rule(back), {back, 8192, 8208});
    EXPECT_EQ(Addresses({exact.sp, exact.pc, exact.bp}), Addresses({8192 + 4160, 8216, 8208}));
    EXPECT_EQ(Addresses({guessed.sp, guessed.pc, guessed.bp}),
              Addresses({exact.sp + kEstimated, 8216, 8208}));
}

TEST(ArmCode, TheNextFunctionIsNotTakenForAnEpilogue) {
    EXPECT_FALSE(rule_from_epilogue(address(never_returns_back)));
}

TEST(ArmCode, KnowsCalls) {
    EXPECT_TRUE(follows_call(address(without_table_back)));
    EXPECT_FALSE(follows_call(address(without_table_back) + 4));
    EXPECT_EQ(direct_callee(address(without_table_back)), std::nullopt);
    EXPECT_EQ(direct_callee(address(never_returns_back)), reinterpret_cast<uint64_t>(&without_table));
}

TEST(ArmCode, AnInterruptedPltEntryReturnsByTheLinkRegister) {
    const auto table = std::make_unique<CallFrameTable>();
    for (uint64_t offset = 0; offset <= 16; offset += 4) {
        ASSERT_TRUE(complete_row(address(like_plt) + offset + 1, false, *table));
        EXPECT_EQ(table->row().cfa.offset, 0);
        EXPECT_EQ(table->row().registers[kReturnAddress].source, kLinkRegister);
    }
    EXPECT_FALSE(complete_row(address(like_plt) + 4, false, *table));
}

// Walks this process's own stack.
class ArmStack : public testing::Test {
protected:
    ArmStack() {
        current = this;
        unwinder_->open({.rules = rules_.get(),
                         .fibers = fibers_.get(),
                         .find_row = find_row,
                         .rule_without_row = [](void*, const Caller& at) { return guess_rule(at.pc); },
                         .memory = {kGlibc.own_stack, is_readable, copy_safely}});
        unwinder_->use(room_.data(), kFrames);
    }

    [[gnu::noinline]] static void walk() { current->unwinder_->walk(Caller::here()); }

    // The frames outside this one are known, so the walk is right if it finds them.
    [[gnu::noinline]] void expect_walk_through(Calling* function, const char* back) {
        unwinder_->walk(Caller::here());
        const Addresses outer = frames();
        // The second walk joins the first, and the third has only its rules.
        for (int round = 0; round < 3; ++round) {
            if (round != 1) unwinder_->forget();
            function(walk);
            const Addresses found = frames();
            ASSERT_EQ(unwinder_->end(), ring::StackEnd::kWhole);
            ASSERT_GE(found.size(), outer.size() + 2);
            EXPECT_EQ(Addresses(found.begin(), found.begin() + std::ssize(outer)), outer);
            if (back != nullptr) {
                EXPECT_EQ(Addresses(found.begin() + std::ssize(outer) + 1, found.end()),
                          Addresses{address(back)});
            }
        }
    }

    Addresses frames() const {
        Addresses pcs;
        for (const Unwinder::Frame& frame : unwinder_->frames()) pcs.push_back(frame.at.pc);
        return pcs;
    }

    static const Unwinder& walked() { return *current->unwinder_; }

private:
    static inline ArmStack* current;
    static constexpr size_t kFrames = 64;

    static bool find_row(void* /*context*/, uint64_t return_address, CallFrameTable& table) {
        const auto bytes_at = [](uint64_t place) { return reinterpret_cast<const uint8_t*>(place); };
        const std::optional<ModuleLocation> module = find_module(return_address - 1);
        return module && table.find(return_address - 1, bytes_at(module->eh_frame_header),
                                    bytes_at(module->extent.begin), bytes_at(module->extent.end));
    }

    std::unique_ptr<Unwinder> unwinder_ = std::make_unique<Unwinder>();
    std::unique_ptr<RuleCache> rules_ = std::make_unique<RuleCache>();
    std::unique_ptr<FiberPages> fibers_ = std::make_unique<FiberPages>();
    Addresses room_ = Addresses(Unwinder::bytes_for(kFrames) / 8);
};

TEST_F(ArmStack, ASignedReturnAddressIsFollowedAndCanBeChecked) {
    expect_walk_through(signs_with_key_b, signs_with_key_b_back);
    signs_with_key_b([] {
        walk();
        const Unwinder& unwinder = walked();
        EXPECT_TRUE(unwinder.is_provable());
        // The check of the innermost slot, which this call has not changed.
        const Unwinder::Check& check = unwinder.checks()[unwinder.frames().end()[-2].checks - 1];
        EXPECT_EQ(*check.slot, check.value);
    });
}

TEST_F(ArmStack, AFrameMayGrowWithTheVectors) {
    if ((getauxval(AT_HWCAP) & HWCAP_SVE) == 0) GTEST_SKIP() << "the processor has no SVE";
    expect_walk_through(has_vectors, has_vectors_back);
}

TEST_F(ArmStack, AReturnAddressMayBeInAnotherRegister) {
    expect_walk_through(returns_by_x19, returns_by_x19_back);
}

TEST_F(ArmStack, AFrameRecordLeadsBackToTheTables) { expect_walk_through(without_table, without_table_back); }

TEST_F(ArmStack, ASignalFrameNeedsNoTable) {
    const auto before = std::signal(SIGUSR1, [](int) { walk(); });
    expect_walk_through([](void (*)()) { std::raise(SIGUSR1); }, nullptr);
    std::signal(SIGUSR1, before);
}

}  // namespace
}  // namespace memreel::recorder
