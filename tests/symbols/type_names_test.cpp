#include "symbols/types/type_names.hpp"

#include <gmock/gmock.h>

namespace memreel::symbols {
namespace {

TEST(TypeNames, AreShortenedToWhatAProgrammerWrites) {
    EXPECT_EQ(short_type_name(
                  "std::unordered_map<int, std::shared_ptr<Payload>, std::hash<int>, std::equal_to<int>, "
                  "std::allocator<std::pair<int const, std::shared_ptr<Payload> > > >"),
              "std::unordered_map<int, shared_ptr<Payload>>");
    EXPECT_EQ(
        short_type_name("std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"),
        "std::string");
    EXPECT_EQ(short_type_name("std::queue<long unsigned int, std::deque<long unsigned int> >"),
              "std::queue<unsigned long>");
    EXPECT_EQ(short_type_name("std::set<app::Key *, app::ByName>"), "std::set<app::Key*, app::ByName>");
    EXPECT_EQ(short_type_name(
                  "alloc::vec::Vec<alloc::boxed::Box<app::Job, alloc::alloc::Global>, alloc::alloc::Global>"),
              "Vec<Box<app::Job>>");
    EXPECT_EQ(short_type_name("Table<fn(u8) -> u8, 3>::Row"), "Table<fn(u8) -> u8, 3>::Row");
}

TEST(TypeNames, CompareEqualHoweverTheyAreSpelled) {
    const auto are_equal = [](std::string_view one, std::string_view other) {
        return comparable_type_name(one) == comparable_type_name(other);
    };
    EXPECT_TRUE(are_equal("Box<long unsigned int, 3>", "Box<unsigned long, 3ul>"));
    EXPECT_TRUE(are_equal("Box<const char *, Pair<int> >", "Box<char const*, Pair<int>>"));
    EXPECT_TRUE(are_equal("(anonymous namespace)::run(int)::Local", "run::Local"));
    EXPECT_FALSE(are_equal("Box<long>", "Box<unsigned long>"));
    EXPECT_FALSE(are_equal("Box<void (int)>", "Box<void (char)>"));
}

TEST(TypeNames, AreTakenApart) {
    EXPECT_EQ(template_name("std::__cxx11::list<a::B<int>, c::D>"), "std::list");
    EXPECT_EQ(template_name("std::vector<int>::Impl"), "");
    EXPECT_EQ(unqualified_identifier("a::B<c::D>::E<f::G>"), "E");
    EXPECT_THAT(template_arguments("a::B<C<int, char>, void (int, int)>"),
                testing::ElementsAre("C<int, char>", "void (int, int)"));
}

TEST(TypeNames, MayBeUnbalanced) {
    EXPECT_EQ(short_type_name("Box<Pair<int"), "Box<Pair<int>>");
    EXPECT_EQ(unqualified_identifier("a>::b(("), "b((");
    std::string nested;
    while (nested.size() < 10'000) nested += "Box<";
    EXPECT_THAT(short_type_name(nested), testing::HasSubstr("Box<…>"));
}

}  // namespace
}  // namespace memreel::symbols
