#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

#include "mono/aot_format.hpp"
#include "mono/aot_merge.hpp"
#include "mono/aot_names.hpp"
#include "mono/aot_selection.hpp"
#include "support/errors.hpp"

namespace memreel::aot {
namespace {

using namespace std::string_literals;
using test::fails_with;
using testing::ElementsAre;

// Few names, so that duplicates are common, and ids in any order.
Profile random_profile(uint64_t seed) {
    std::mt19937_64 random(seed);
    const std::vector<std::string> texts = {"", ".A", "N.B`1", "Größe", "数据", "a\0b"s, "\xff", "void(int)"};
    const auto pick = [&](const auto& list) { return list[random() % list.size()]; };
    Profile profile;
    profile.add(Type{profile.add(Module{"first", "0"}), {}, ".First"});
    const auto type = [&] { return pick(profile.all<Type>()); };
    const auto instance = [&]() -> std::optional<Index> {
        const std::vector<Index> instances = profile.all<Instance>();
        return instances.empty() || random() % 2 == 0 ? std::nullopt : std::optional(pick(instances));
    };
    for (uint64_t left = seed % 60; left != 0; --left) {
        switch (random() % 6) {
            case 0: profile.add(Module{pick(texts), pick(texts)}); break;
            case 1: profile.add(Type{pick(profile.all<Module>()), instance(), pick(texts)}); break;
            case 2: profile.add(Instance{std::vector{type(), type()}}); break;
            default:
                profile.add(Method{type(), instance(), pick(std::array{0, 1}), pick(texts), pick(texts)});
        }
    }
    std::vector<int32_t> ids(profile.records.size());
    std::iota(ids.begin(), ids.end(), static_cast<int32_t>(seed));
    std::ranges::shuffle(ids, random);
    for (size_t at = 0; at < ids.size(); ++at) profile.records[at].id = ids[at];
    return profile;
}

// All that a record says, without its numbering.
std::string meaning(const Profile& profile, Index index) {
    Body body = profile.records[index].body;
    std::string text = "{";
    for_each_reference(body, [&](Index used) { text += meaning(profile, used); });
    if (const auto* module = std::get_if<Module>(&body)) text += module->name + "|" + module->mvid;
    if (const auto* type = std::get_if<Type>(&body)) text += type->name;
    if (const auto* method = std::get_if<Method>(&body))
        text += method->name + "|" + method->signature + "|" + std::to_string(method->parameters);
    return text + "}";
}

template <class Kind>
std::vector<std::string> meanings(const Profile& profile) {
    std::vector<std::string> list;
    for (const Index index : profile.all<Kind>()) list.push_back(meaning(profile, index));
    return list;
}

template <class Kind>
void expect_first_uses(const std::vector<Profile>& inputs, const Profile& merged) {
    std::set<std::string> seen;
    std::vector<std::string> expected;
    for (const Profile& input : inputs) {
        for (const std::string& text : meanings<Kind>(input)) {
            if (seen.insert(text).second) expected.push_back(text);
        }
    }
    EXPECT_EQ(meanings<Kind>(merged), expected);
}

Profile game() {
    Profile profile;
    const Index core = profile.add(Module{"mscorlib", "1"});
    const Index number = profile.add(Type{core, {}, "System.Int32"});
    const Index own = profile.add(Module{"game", "2"});
    const Index program = profile.add(Type{own, {}, ".Größe"});
    profile.add(Method{program, {}, 0, "Main", "void()"});
    const Index pool = profile.add(Type{own, profile.add(Instance{{number, program}}), "Game.Pool`2"});
    profile.add(Method{pool, profile.add(Instance{{number}}), 1, "Put", "*()(int modreq(In)&)"});
    profile.add(Method{profile.add(Type{core, {}, "System.String"}), {}, 0, "Trim", "string()"});
    return profile;
}

std::vector<std::string> methods_passing(const Filter& filter) {
    const Profile profile = decode(encode(filtered(game(), filter)), "copy");
    std::vector<std::string> names;
    for (const Index method : profile.all<Method>()) names.push_back(profile.get<Method>(method).name);
    return names;
}

TEST(AotFormat, RandomProfilesRoundTrip) {
    for (uint64_t seed = 0; seed < 500; ++seed) {
        const Profile profile = random_profile(seed);
        ASSERT_EQ(decode(encode(profile), "random"), profile) << "seed " << seed;
    }
}

TEST(AotFormat, HasTheLayoutOfMono) {
    Profile profile;
    profile.add(Method{profile.add(Type{profile.add(Module{"é", "M"}), {}, ".T"}), {}, 2, "f", "s"});
    EXPECT_EQ(encode(profile),
              "AOTPROFILE\0\0\1\0"
              "\1\0\0\0\0\2\0\0\0é\1\0\0\0M"
              "\2\1\0\0\0\x12\0\0\0\0\xff\xff\xff\xff\2\0\0\0.T"
              "\4\2\0\0\0\1\0\0\0\xff\xff\xff\xff\2\0\0\0\1\0\0\0f\1\0\0\0s"
              "\0\0\0\0\0"s);
}

TEST(AotFormat, EveryCutIsTooShort) {
    const std::string bytes = encode(game());
    for (size_t size = 0; size < bytes.size(); ++size)
        EXPECT_THAT([&] { decode(bytes.substr(0, size), "cut"); }, fails_with("too short")) << size;
}

TEST(AotFormat, DamageIsNamedWithItsOffset) {
    const auto damaged = [](size_t offset, std::string_view bytes) {
        return [=] { decode(encode(game()).replace(offset, bytes.size(), bytes), "file"); };
    };
    EXPECT_THAT(damaged(3, "X"), fails_with("file: offset 0: wrong magic"));
    EXPECT_THAT(damaged(10, "\1"), fails_with("offset 10: unsupported version 1.1"));
    EXPECT_THAT(damaged(14, "\7"), fails_with("offset 14: unknown record kind 7"));
    EXPECT_THAT(damaged(22, "\x7f"), fails_with("offset 19: the module's name has length 2130706440"));
    EXPECT_THAT(damaged(19, "\xff\xff\xff\xff"), fails_with("offset 19: absurd length -1"));
    EXPECT_THAT(damaged(37, {"\0", 1}), fails_with("offset 37: duplicate id 0"));
    EXPECT_THAT(damaged(41, "\x11"), fails_with("offset 41: unknown type tag 0x11"));
    EXPECT_THAT(damaged(42, "\1"), fails_with("offset 42: dangling id 1: no earlier module"));
    EXPECT_THAT(damaged(46, {"\0\0\0\0", 4}), fails_with("offset 46: dangling id 0: it is a module"));
}

TEST(AotNames, SignaturesWithParenthesesStayWhole) {
    const Profile profile = game();
    EXPECT_EQ(Names(profile).method(profile.all<Method>()[1]),
              "*() Game.Pool`2<System.Int32, game.Größe>:Put (int modreq(In)&)");
}

TEST(AotNames, DeepNestingPrintsAndDoublingIsRefused) {
    const auto nested = [](size_t depth, size_t arguments) {
        Profile profile;
        Index type = profile.add(Type{profile.add(Module{}), {}, "T"});
        for (size_t level = 0; level < depth; ++level)
            type = profile.add(Type{0, profile.add(Instance{std::vector(arguments, type)}), "T"});
        return Names(profile).type(type);
    };
    EXPECT_EQ(nested(200'000, 1).size(), 600'001U);
    EXPECT_THAT([&] { nested(64, 2); }, fails_with("absurd length"));
}

TEST(AotFilter, EachFlagWorksAlone) {
    EXPECT_THAT(methods_passing({.module = {.keep = "^game$"}}), ElementsAre("Main", "Put"));
    EXPECT_THAT(methods_passing({.module = {.skip = "game"}}), ElementsAre("Trim"));
    EXPECT_THAT(methods_passing({.type = {.keep = "^game\\.Gr..e"}}), ElementsAre("Main"));
    EXPECT_THAT(methods_passing({.type = {.skip = "Int32"}}), ElementsAre("Main", "Trim"));
    EXPECT_THAT(methods_passing({.method = {.keep = ":(?!Main)"}}), ElementsAre("Put", "Trim"));
    EXPECT_THAT(methods_passing({.method = {.skip = "\\(\\)$"}}), ElementsAre("Put"));
    EXPECT_THAT(methods_passing({.skip_count = 2}), ElementsAre("Trim"));
    EXPECT_THAT(methods_passing({.take_count = 0}), ElementsAre());
    EXPECT_THAT(methods_passing({.method = {.skip = "Main"}, .skip_count = 1, .take_count = 1}),
                ElementsAre("Trim"));
    EXPECT_THAT([] { methods_passing({.type = {.keep = "("}}); }, fails_with("no regular expression"));
}

TEST(AotFilter, KeepsWhatItsMethodsMean) {
    for (uint64_t seed = 0; seed < 200; ++seed) {
        const Profile profile = random_profile(seed);
        std::vector<std::string> expected = meanings<Method>(profile);
        if (!expected.empty()) expected.erase(expected.begin());
        const Profile copy = decode(encode(filtered(profile, {.skip_count = 1})), "copy");
        ASSERT_EQ(meanings<Method>(copy), expected) << "seed " << seed;
    }
}

TEST(AotMerge, RenumbersAndKeepsEachFirstUse) {
    for (uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        const std::vector inputs{random_profile(seed), random_profile(seed + 31), random_profile(seed)};
        const Profile merged = decode(encode(merge(inputs)), "merged");
        expect_first_uses<Module>(inputs, merged);
        expect_first_uses<Type>(inputs, merged);
        expect_first_uses<Method>(inputs, merged);
        EXPECT_EQ(merged.records.back().id + 1U, merged.records.size());
    }
}

}  // namespace
}  // namespace memreel::aot
