// The words are what an assembler makes of the comments. tests/e2e/aarch64_patches.py runs such patches.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>

#include "base/error.hpp"
#include "collector/patch/a64/entry_patch.hpp"
#include "collector/patch/a64/instructions.hpp"

namespace memreel::collector::a64 {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<uint32_t>;

constexpr uint64_t kFunction = 0x7f0012345000;
constexpr uint64_t kSlot = kFunction - 0x100000;

constexpr uint32_t kNop = 0xd503201f;
constexpr uint32_t kRet = 0xd65f03c0;
constexpr uint32_t kBtiC = 0xd503245f;
constexpr uint32_t kPaciasp = 0xd503233f;
constexpr uint32_t kAutiasp = 0xd50323bf;
constexpr uint32_t kPushFrame = 0xa9bf7bfd;  // stp x29, x30, [sp, -16]!
constexpr uint32_t kReadX17 = 0xaa1103e0;    // mov x0, x17

CodeWrite as_code(uint64_t address, const Words& words) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(words.data());
    return {address, {bytes, bytes + words.size() * kInstructionBytes}};
}

Words words_of(const CodeWrite& code) {
    Words words(code.bytes.size() / kInstructionBytes);
    std::memcpy(words.data(), code.bytes.data(), code.bytes.size());
    return words;
}

EntryPatch plan_for(const Words& function, PatchRequest request = {.slot = kSlot},
                    const CodeWrite& slot = {}) {
    request.function = kFunction;
    request.size = function.size() * kInstructionBytes;
    return a64::plan_entry_patch(request, [&](uint64_t address, std::span<uint8_t> out) -> size_t {
        for (const CodeWrite& code : {as_code(kFunction, function), slot}) {
            if (address < code.address || address + out.size() > code.address + code.bytes.size()) continue;
            std::memcpy(out.data(), &code.bytes[address - code.address], out.size());
            return out.size();
        }
        return 0;
    });
}

std::string refusal_for(const Words& function, const PatchRequest& request = {.slot = kSlot},
                        const CodeWrite& slot = {}) {
    try {
        plan_for(function, request, slot);
    } catch (const Error& error) {
        return error.what();
    }
    return "none";
}

// What the trampoline runs in place of a first instruction.
std::vector<Instruction> relocated(uint32_t first) {
    const EntryPatch patch = plan_for({first, kRet});
    const Words words = words_of(patch.trampoline);
    std::vector<Instruction> code;
    for (uint64_t at = patch.original; words[(at - kSlot) / kInstructionBytes] != 0; at += kInstructionBytes)
        code.push_back(decode(words[(at - kSlot) / kInstructionBytes], at));
    return code;
}

// Of an adrp and the add that follows it.
uint64_t address_built_by(const std::vector<Instruction>& code) {
    return code[0].target + code[1].bits(10, 12);
}

bool is_x17_free_in(const Words& code) {
    return leaves_x17_unused(kFunction, [&](uint64_t address) {
        const uint64_t index = (address - kFunction) / kInstructionBytes;
        return index < code.size() ? std::optional(code[index]) : std::nullopt;
    });
}

TEST(A64Patch, KeepsASigningEntryAndTakesItsSignatureOff) {
    const EntryPatch patch =
        plan_for({kPaciasp, kPushFrame, kRet}, {.slot = kSlot, .hook = 0x100000002, .tag = 3});
    EXPECT_THAT(words_of(patch.trampoline), ElementsAre(kAutiasp,
                                                        0x58000170,  // ldr x16, .+44
                                                        0x58000191,  // ldr x17, .+48
                                                        0xd61f0200,  // br x16
                                                        kPaciasp, kPushFrame,
                                                        0x1403fffc,  // b function + 8
                                                        0, 0, 0, 0, 0, 2, 1, 3, 0));
    EXPECT_EQ(patch.original, kSlot + 16);
    EXPECT_EQ(patch.writes.at(0).address, kFunction + 4);
    EXPECT_THAT(words_of(patch.writes.at(0)), ElementsAre(0x17fbffff));  // b slot
    EXPECT_THAT(words_of(patch.undo.at(0)), ElementsAre(kPushFrame));
    EXPECT_TRUE(patch.moves.empty());
}

TEST(A64Patch, ReplacesTheFirstInstructionThatIsNoLandingPad) {
    EXPECT_EQ(plan_for({kRet}).writes.at(0).address, kFunction);
    EXPECT_EQ(plan_for({kBtiC, kRet}).writes.at(0).address, kFunction + 4);
}

TEST(A64Patch, AddressesAndLiteralsKeepTheirTargets) {
    EXPECT_EQ(address_built_by(relocated(0x30ffffe3)), kFunction - 3);        // adr x3, .-3
    EXPECT_EQ(address_built_by(relocated(0xb0000083)), kFunction + 0x11000);  // adrp x3, .+0x11000
    EXPECT_EQ(relocated(0xb0000083)[1].destination(), 3);
    const auto load = relocated(0x9c000085);  // ldr q5, .+16
    EXPECT_EQ(address_built_by(load), kFunction + 16);
    EXPECT_EQ(load[2].word, 0x3dc00205);                   // ldr q5, [x16]
    EXPECT_EQ(relocated(0x98000085)[2].word, 0xb9800205);  // ldrsw x5, .+16 becomes ldrsw x5, [x16]
}

TEST(A64Patch, BranchesKeepBothWays) {
    // b.ne, cbz x0 and tbnz x0, 40, each to .+64.
    for (const uint32_t word : {0x54000201U, 0xb4000200U, 0xb7400200U}) {
        const auto code = relocated(word);
        EXPECT_EQ(code[0].word & 0xfff8001f, word & 0xfff8001f);
        EXPECT_EQ(code[0].target, code[2].address);
        EXPECT_EQ(code[1].target, kFunction + 4);
        EXPECT_EQ(code[2].target, kFunction + 64);
    }
}

TEST(A64Patch, ACallReturnsIntoTheFunction) {
    const auto code = relocated(0x94000010);  // bl .+64
    EXPECT_EQ(code[0].destination(), kLinkRegister);
    EXPECT_EQ(address_built_by(code), kFunction + 4);
    EXPECT_EQ(code[2].kind, Instruction::Kind::kJump);
    EXPECT_EQ(code[2].target, kFunction + 64);
}

TEST(A64Patch, RefusalsNameTheirCause) {
    EXPECT_THAT(refusal_for({}), HasSubstr("no size"));
    EXPECT_THAT(refusal_for({0xd4200000, kRet}), HasSubstr("breakpoint"));
    EXPECT_THAT(refusal_for({kSystemCall, kRet}), HasSubstr("cannot be moved"));
    EXPECT_THAT(refusal_for({kBtiC}, {.slot = kSlot}, as_code(kFunction + 4, {kRet})),
                HasSubstr("too short"));
    EXPECT_THAT(refusal_for({kNop, kRet}, {.slot = kFunction + (129 << 20)}), HasSubstr("128 MiB"));
    EXPECT_EQ(refusal_for({kNop, kRet}, {.slot = kFunction + (127 << 20)}), "none");
    for (const uint32_t pad : {kBtiC, kPaciasp}) {
        const EntryPatch patch = plan_for({pad, kNop, kRet});
        EXPECT_THAT(refusal_for({pad, words_of(patch.writes[0])[0], kRet}, {.slot = kSlot}, patch.trampoline),
                    HasSubstr("patched already"));
    }
}

TEST(A64Liveness, X17IsFreeUpToACallOrAReturn) {
    EXPECT_TRUE(is_x17_free_in({kSystemCall, kAutiasp, kRet, kReadX17}));
    EXPECT_TRUE(is_x17_free_in({0x94000010, kReadX17}));  // bl
    EXPECT_TRUE(is_x17_free_in({0xd2800031, kReadX17}));  // mov x17, 1
    EXPECT_TRUE(is_x17_free_in({kNop, 0x17ffffff}));      // an endless loop
    // These have 17 among their numbers: add x0, x0, 17;  ldr x0, [x0, 136];  mov x0, 17.
    EXPECT_TRUE(is_x17_free_in({0x91004400, 0xf9404400, 0xd2800220, kRet}));
}

TEST(A64Liveness, X17IsNotFreeIfAnyPathMayReadIt) {
    for (const uint32_t word : {
             kReadX17,
             0xf2800031U,  // movk x17, 1
             0x9b024420U,  // madd x0, x1, x2, x17
             0xa90047e0U,  // stp x0, x17, [sp]
             0xf8716820U,  // ldr x0, [x1, x17]
             0x48307c40U,  // casp x16, x17, x0, x1, [x2]
             0xb4000031U,  // cbz x17, .+4
             0xd503219fU,  // autia1716
             0xd61f0000U,  // br x0, which may lead anywhere
         })
        EXPECT_FALSE(is_x17_free_in({word, kRet})) << std::hex << word;
    EXPECT_FALSE(is_x17_free_in({0xb4000040, kRet, kReadX17, kRet}));  // cbz x0, .+8
    EXPECT_FALSE(is_x17_free_in({0xd63f0020, kReadX17, kRet}));        // blr x1
    EXPECT_FALSE(is_x17_free_in({kNop}));
}

}  // namespace
}  // namespace memreel::collector::a64
