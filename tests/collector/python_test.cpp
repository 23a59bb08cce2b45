#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "collector/python/line_table.hpp"
#include "collector/python/source_outline.hpp"

namespace memreel::collector {
namespace {

std::vector<uint32_t> python_lines_at(ring::LineFormat format, std::initializer_list<int> table,
                                      std::initializer_list<int32_t> offsets) {
    std::string bytes;
    for (const int byte : table) bytes += static_cast<char>(byte);
    const PythonLines lines(format, bytes, 10);
    std::vector<uint32_t> found;
    for (const int32_t offset : offsets) found.push_back(lines.line_at(offset));
    return found;
}

TEST(PythonLines, StepsChangeTheLineAfterTheirBytes) {
    EXPECT_EQ(
        python_lines_at(ring::LineFormat::kSteps, {0, 1, 6, 127, 0, 73, 4, -2}, {-1, 0, 4, 6, 10, 5000}),
        (std::vector<uint32_t>{10, 11, 11, 211, 209, 209}));
}

TEST(PythonLines, RangesMayHaveNoLine) {
    EXPECT_EQ(python_lines_at(ring::LineFormat::kRanges, {4, 1, 2, -128, 0, 127, 6, 3}, {0, 2, 4, 6, 10, 12}),
              (std::vector<uint32_t>{11, 11, 0, 141, 141, 0}));
}

TEST(PythonLines, LocationsHaveFiveForms) {
    // Short, one line further, no location, 100 further without columns, and 3 back in the long form.
    EXPECT_EQ(
        python_lines_at(ring::LineFormat::kLocations,
                        {0x81, 5, 0xd8, 4, 9, 0xf8, 0xe8, 72, 3, 0xf0, 7, 0, 1, 1}, {0, 2, 4, 6, 8, 10, 12}),
        (std::vector<uint32_t>{10, 10, 11, 0, 111, 108, 0}));
}

constexpr std::string_view kOutlinedSource = R"py(class Loader(Base):
    """Its example is no code:
def wrong():
    """
    @cached(size=(1,
2))
    async def read(self):
# A comment's indent means nothing.
        def inner(): return [x for x in y]
        return lambda: 0

    names = [n for n in "it's"]
def free(): pass
last = lambda: 0
)py";

TEST(SourceOutline, QualifiesNamesAsPythonDoes) {
    const SourceOutline outline(kOutlinedSource);
    EXPECT_EQ(outline.qualified_name("Loader", 1), "Loader");
    EXPECT_EQ(outline.qualified_name("read", 5), "Loader.read");
    EXPECT_EQ(outline.qualified_name("inner", 9), "Loader.read.<locals>.inner");
    EXPECT_EQ(outline.qualified_name("<listcomp>", 9), "Loader.read.<locals>.inner.<locals>.<listcomp>");
    EXPECT_EQ(outline.qualified_name("<lambda>", 10), "Loader.read.<locals>.<lambda>");
    EXPECT_EQ(outline.qualified_name("<listcomp>", 12), "Loader.<listcomp>");
    EXPECT_EQ(outline.qualified_name("free", 13), "free");
    EXPECT_EQ(outline.qualified_name("<lambda>", 14), "<lambda>");
}

TEST(SourceOutline, LeavesANameBareIfTheFileHasChanged) {
    EXPECT_EQ(SourceOutline(kOutlinedSource).qualified_name("write", 5), "write");
    EXPECT_EQ(SourceOutline().qualified_name("read", 5), "read");
}

}  // namespace
}  // namespace memreel::collector
