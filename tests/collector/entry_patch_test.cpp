// Patches functions of this very program, and runs them.

#include "collector/patch/entry_patch.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "recorder/linking/code_memory.hpp"

// Each function is `long f(long)`, and is followed by its size. A tight one has no padding before it.
asm(R"(
    .macro begin_subject name, tight=1
    .pushsection .text
    .p2align 4
    .if \tight
    .fill 16, 1, 0xc3
    .else
    ret
    .p2align 4
    .endif
    .globl patched_\name
patched_\name:
    .cfi_startproc
    .endm

    .macro end_subject name
    .cfi_endproc
9:  .popsection
    .pushsection .rodata
    .p2align 3
    .globl patched_\name\()_size
patched_\name\()_size: .quad 9b - patched_\name
    .popsection
    .endm

    .pushsection .data
patch_test_hundred: .quad 100
patch_test_callee: .quad patch_test_double
    .popsection

    begin_subject frame
    endbr64; push %rbp; mov %rsp, %rbp; lea 1(%rdi), %rax; pop %rbp; ret
    end_subject frame

    begin_subject relative
    mov patch_test_hundred(%rip), %rax; add %rdi, %rax; ret
    end_subject relative

    begin_subject relative_with_immediate
    cmpw $100, patch_test_hundred(%rip); sete %al; movzbl %al, %eax; add %rdi, %rax; ret
    end_subject relative_with_immediate

    begin_subject short_branch
    test %edi, %edi; je 1f; mov $7, %eax; ret; 1: mov $9, %eax; ret
    end_subject short_branch

    begin_subject long_branch
    test %edi, %edi; je 1f; mov $7, %eax; ret; .fill 200, 1, 0xcc; 1: mov $9, %eax; ret
    end_subject long_branch

    begin_subject counted
    mov %edi, %ecx; jrcxz 1f; mov $7, %eax; ret; 1: mov $9, %eax; ret
    end_subject counted

    begin_subject thunk
    jmp patch_test_double@PLT
    end_subject thunk

    begin_subject call
    push %rax; .cfi_adjust_cfa_offset 8; call patch_test_double@PLT; pop %rcx; .cfi_adjust_cfa_offset -8; ret
    end_subject call

    begin_subject computed_call
    push %rax; .cfi_adjust_cfa_offset 8; call *patch_test_callee(%rip); pop %rcx; .cfi_adjust_cfa_offset -8; ret
    end_subject computed_call

    begin_subject loop
    xor %eax, %eax; 1: add %rdi, %rax; dec %rdi; jg 1b; ret
    end_subject loop

    begin_subject loop_with_call, 0
    push %rbx; push %rdi; 1: push %rdi; call patch_test_double@PLT; pop %rdi; dec %rdi; jg 1b; pop %rdi; pop %rbx; ret
    end_subject loop_with_call

    begin_subject tight_loop_with_call
    push %rbx; push %rdi; 1: push %rdi; call patch_test_double@PLT; pop %rdi; dec %rdi; jg 1b; pop %rdi; pop %rbx; ret
    end_subject tight_loop_with_call

    begin_subject tiny
    mov %edi, %eax; ret
    end_subject tiny

    begin_subject crowded
    mov %edi, %eax; ret
    end_subject crowded
    .pushsection .text
    .fill 13, 1, 0xc3
    .popsection

    begin_subject padded, 0
    mov %edi, %eax; inc %eax; inc %eax; ret
    end_subject padded

    begin_subject early_call
    push %rax; call *%rdi; pop %rcx; nop; ret
    end_subject early_call

    begin_subject system_call
    mov %edi, %eax; nop; syscall; ret
    end_subject system_call
)");

extern "C" long patch_test_double(long value) {
    if (value < 0) throw std::range_error("negative");
    return 2 * value;
}

namespace memreel::collector {

using Patchable = long(long);

struct Subject {
    Patchable* function;
    uint64_t size;

    uint64_t address() const { return reinterpret_cast<uint64_t>(function); }
};

#define SUBJECT(name, constant)                      \
    extern "C" long patched_##name(long);            \
    extern "C" const uint64_t patched_##name##_size; \
    const Subject constant { patched_##name, patched_##name##_size }

SUBJECT(frame, kWithFrame);
SUBJECT(relative, kRelative);
SUBJECT(relative_with_immediate, kRelativeWithImmediate);
SUBJECT(short_branch, kShortBranch);
SUBJECT(long_branch, kLongBranch);
SUBJECT(counted, kCounted);
SUBJECT(thunk, kThunk);
SUBJECT(call, kWithCall);
SUBJECT(computed_call, kWithComputedCall);
SUBJECT(loop, kLoop);
SUBJECT(loop_with_call, kLoopWithCall);
SUBJECT(tight_loop_with_call, kTightLoopWithCall);
SUBJECT(tiny, kTiny);
SUBJECT(crowded, kCrowded);
SUBJECT(padded, kPadded);
SUBJECT(early_call, kEarlyCall);
SUBJECT(system_call, kWithSystemCall);

namespace {

size_t read_own_code(uint64_t address, std::span<uint8_t> out) {
    std::memcpy(out.data(), reinterpret_cast<const void*>(address), out.size());
    return out.size();
}

class EntryPatchTest : public testing::Test {
protected:
    static long hook(long value) {
        ++calls;
        return original(value);
    }

    static PatchRequest request_for(const Subject& subject) {
        return {subject.address(), subject.size, recorder::map_code_near(subject.address(), kPatchSlotBytes),
                reinterpret_cast<uint64_t>(&hook)};
    }
    static void write(const CodeWrite& code) { ASSERT_TRUE(recorder::write_code(code.address, code.bytes)); }

    void apply(const PatchRequest& request) {
        patch_ = plan_entry_patch(request, read_own_code);
        write(patch_.trampoline);
        original = reinterpret_cast<Patchable*>(patch_.original);
        calls = 0;
        for (const CodeWrite& code : patch_.writes) write(code);
    }
    void undo() {
        for (const CodeWrite& code : std::exchange(patch_, {}).undo) write(code);
    }
    void TearDown() override { undo(); }

    static std::string refusal_of(const PatchRequest& request) {
        try {
            plan_entry_patch(request, read_own_code);
        } catch (const Error& error) {
            return error.what();
        }
        return "none";
    }

    static inline Patchable* original = nullptr;
    static inline int calls = 0;
    EntryPatch patch_;
};

TEST_F(EntryPatchTest, KeepsResultsAndSeesEachCallOnceUntilUndone) {
    for (const Subject& subject :
         {kWithFrame, kRelative, kRelativeWithImmediate, kShortBranch, kLongBranch, kCounted, kThunk,
          kWithCall, kWithComputedCall, kLoop, kLoopWithCall, kTiny, kPadded}) {
        SCOPED_TRACE(subject.address() - kWithFrame.address());
        const auto results = [&] { return std::array{subject.function(0), subject.function(5)}; };
        const auto expected = results();
        for (int round = 0; round < 2; ++round) {
            apply(request_for(subject));
            EXPECT_EQ(results(), expected);
            undo();
            EXPECT_EQ(results(), expected);
            EXPECT_EQ(calls, 2);
        }
    }
}

TEST_F(EntryPatchTest, LeavesTheLandingPad) {
    apply(request_for(kWithFrame));
    EXPECT_EQ(patch_.writes.back().address, kWithFrame.address() + 4);
}

TEST_F(EntryPatchTest, ExceptionsPassADisplacedCall) {
    for (const Subject& subject : {kWithCall, kWithComputedCall}) {
        apply(request_for(subject));
        EXPECT_THROW(subject.function(-1), std::range_error);
        undo();
    }
}

TEST_F(EntryPatchTest, ReachesAHookThatIsFarAway) {
    PatchRequest request = request_for(kRelative);
    request.hook = reinterpret_cast<uint64_t>(static_cast<Patchable*>(labs));
    apply(request);
    Patchable* volatile function = kRelative.function;
    EXPECT_EQ(function(-3), 3);
}

TEST_F(EntryPatchTest, AThreadInsideTheOverwrittenBytesGoesOnInTheTrampoline) {
    apply(request_for(kLoop));
    // Behind `xor %eax, %eax`. The sum starts from whatever is in that register.
    long sum = 1000;
    long count = 3;
    asm volatile("sub $128, %%rsp; call *%2; add $128, %%rsp"
                 : "+a"(sum), "+D"(count)
                 : "r"(patch_.moved(kLoop.address() + 2))
                 : "cc", "memory");
    EXPECT_EQ(sum, 1006);
    EXPECT_EQ(patch_.moved(kLoop.address()), kLoop.address());
}

TEST_F(EntryPatchTest, AThreadInADisplacedSystemCallCanRestartIt) {
    apply(request_for(kWithSystemCall));
    EXPECT_EQ(kWithSystemCall.function(SYS_getpid), getpid());
    const uint64_t behind_call = patch_.moved(kWithSystemCall.address() + 5);
    EXPECT_EQ(std::memcmp(reinterpret_cast<const void*>(behind_call - 2), "\x0f\x05", 2), 0);
}

TEST_F(EntryPatchTest, DisplacesOneInstructionWhereThereIsPadding) {
    patch_ = plan_entry_patch(request_for(kPadded), read_own_code);
    EXPECT_THAT(patch_.moves, testing::IsEmpty());
    write(patch_.trampoline);
    original = reinterpret_cast<Patchable*>(patch_.original);
    for (const CodeWrite& code : patch_.writes) {
        write(code);
        EXPECT_EQ(kPadded.function(1), 3);
    }
}

TEST_F(EntryPatchTest, SaysWhyItRefuses) {
    using testing::HasSubstr;
    EXPECT_THAT(refusal_of(request_for(kCrowded)), HasSubstr("too short"));
    EXPECT_THAT(refusal_of(request_for(kEarlyCall)), HasSubstr("a call would return into"));
    EXPECT_THAT(refusal_of(request_for(kTightLoopWithCall)), HasSubstr("a call would return into"));

    PatchRequest request = request_for(kWithCall);
    request.has_shadow_stack = true;
    EXPECT_THAT(refusal_of(request), HasSubstr("shadow stack"));
    request = request_for(kRelative);
    request.slot += uint64_t{1} << 32;
    EXPECT_THAT(refusal_of(request), HasSubstr("2 GiB"));

    for (const Subject& subject : {kWithFrame, kPadded}) {
        apply(request_for(subject));
        EXPECT_THAT(refusal_of(request_for(subject)), HasSubstr("patched already"));
        undo();
    }
}

}  // namespace
}  // namespace memreel::collector
