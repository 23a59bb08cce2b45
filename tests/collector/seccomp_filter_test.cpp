#include "ring/seccomp_filter.hpp"

#include <gtest/gtest.h>
#include <linux/audit.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <random>
#include <thread>

namespace memreel::ring {
namespace {

sock_filter statement(int code, uint32_t value = 0) { return BPF_STMT(static_cast<uint16_t>(code), value); }

sock_filter random_step(std::mt19937& random, uint32_t steps_left) {
    const auto one_of = [&](std::initializer_list<int> codes) {
        return codes.begin()[random() % codes.size()];
    };
    const auto distance = [&] { return static_cast<uint8_t>(random() % std::min(steps_left, 3U)); };
    const int source = one_of({BPF_K, BPF_X});
    const uint32_t number = random() % 31 + 1;
    switch (random() % 8) {
        case 0: return statement(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args) + number % 12 * 4);
        case 1: return statement(one_of({BPF_LD, BPF_LDX}) | one_of({BPF_IMM, BPF_MEM, BPF_LEN}), number % 2);
        case 2: return statement(one_of({BPF_ST, BPF_STX}), number % 2);
        case 3: return statement(BPF_MISC | one_of({BPF_TAX, BPF_TXA}));
        case 4: return statement(one_of({BPF_ALU | BPF_NEG, BPF_ALU | BPF_DIV, BPF_JMP | BPF_JA}), 1);
        case 5: {
            const int test = one_of({BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET});
            return {static_cast<uint16_t>(BPF_JMP | test | source), distance(), distance(), number};
        }
        default:
            return statement(
                BPF_ALU | source |
                    one_of({BPF_ADD, BPF_SUB, BPF_MUL, BPF_OR, BPF_AND, BPF_XOR, BPF_LSH, BPF_RSH}),
                number);
    }
}

// It makes getppid fail, with an error number that it works out from the arguments.
std::vector<sock_filter> random_filter(std::mt19937& random) {
    std::vector<sock_filter> filter = {statement(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
                                       statement(BPF_RET | BPF_K, SECCOMP_RET_ALLOW), statement(BPF_ST, 0),
                                       statement(BPF_ST, 1)};
    for (uint32_t left = 20; left != 0; --left) filter.push_back(random_step(random, left));
    filter.insert(filter.end(),
                  {statement(BPF_ALU | BPF_ADD, 0), statement(BPF_ALU | BPF_AND, 0x7ff),
                   statement(BPF_ALU | BPF_OR, SECCOMP_RET_ERRNO | 0x800), statement(BPF_RET | BPF_A)});
    return filter;
}

TEST(SeccompFilter, GivesTheVerdictOfTheKernel) {
    for (uint32_t seed = 0; seed < 300; ++seed) {
        std::mt19937 random(seed);
        std::vector<sock_filter> filter = random_filter(random);
        seccomp_data call{SYS_getppid, AUDIT_ARCH_X86_64};
        for (auto& argument : call.args) argument = uint64_t{random()} << 32 | random() % 32;
        // A filter ends with its thread.
        std::thread([&] {
            const sock_fprog program{static_cast<uint16_t>(filter.size()), filter.data()};
            ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
            ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0) << seed;
            const auto& [a, b, c, d, e, f] = call.args;
            ASSERT_EQ(syscall(SYS_getppid, a, b, c, d, e, f), -1);
            EXPECT_EQ(SECCOMP_RET_ERRNO | errno, verdict_of(filter, call)) << seed;
        }).join();
    }
}

TEST(SeccompFilter, MayBeAnyBytes) {
    for (uint32_t seed = 0; seed < 2000; ++seed) {
        std::mt19937_64 random(seed);
        std::array<sock_filter, 8> filter;
        for (sock_filter& step : filter) {
            do {
                step = std::bit_cast<sock_filter>(random());
            } while (BPF_CLASS(step.code) == BPF_RET);
        }
        EXPECT_EQ(verdict_of(filter, {}), SECCOMP_RET_KILL_THREAD);
    }
}

}  // namespace
}  // namespace memreel::ring
