#include "collector/attach/refusal.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace memreel::collector {
namespace {

// A test cannot turn Yama on, so these give the settings that a machine with it has.
TEST(AttachDenial, NamesYamaAndTheWayOut) {
    for (const int scope : {1, 2}) {
        EXPECT_THAT(explain_denial({.own_user = 1000, .target_user = 1000, .yama_scope = scope}),
                    testing::ContainsRegex("Yama.*sudo.*ptrace_scope=0"));
    }
}

TEST(AttachDenial, DoesNotSuggestRootWhereYamaForbidsEveryone) {
    const std::string text = explain_denial({.has_capability = true, .yama_scope = 3});
    EXPECT_THAT(text, testing::ContainsRegex("Yama.*next boot.*memreel record"));
    EXPECT_THAT(text, testing::Not(testing::HasSubstr("sudo")));
}

TEST(AttachDenial, DoesNotBlameYamaForAnotherUsersProcess) {
    const std::string text =
        explain_denial({.own_user = 1000, .target_user = 33, .has_same_ids = false, .yama_scope = 1});
    EXPECT_THAT(text, testing::ContainsRegex("another user.*uid 33.*sudo"));
    EXPECT_THAT(text, testing::Not(testing::HasSubstr("Yama")));
}

TEST(AttachDenial, TellsRootInAContainerWhichCapabilityItLacks) {
    EXPECT_THAT(explain_denial({.yama_scope = 1}), testing::HasSubstr("--cap-add SYS_PTRACE"));
}

}  // namespace
}  // namespace memreel::collector
