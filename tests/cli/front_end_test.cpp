#include <filesystem>

#include "base/json.hpp"
#include "base/output_file.hpp"
#include "base/size.hpp"
#include "base/text.hpp"
#include "cli/args/parser.hpp"
#include "cli/text/format.hpp"
#include "support/errors.hpp"

namespace memreel::cli {
namespace {

using test::fails_with;
using testing::ElementsAre;

TEST(Json, IsAsciiAndIndentsOnlyOutsideStrings) {
    Json value =
        Json::object({{"a\"", "{é,\\\x1b\xff"}, {"list", std::vector{1, 2}}, {"none", Json::array()}});
    value.add("n", std::optional<double>());
    EXPECT_EQ(value.indented(), R"({
  "a\"": "{\u00e9,\\\u001b\ufffd",
  "list": [
    1,
    2
  ],
  "none": [],
  "n": null
})");
}

TEST(Json, StreamsNestedLists) {
    std::string text;
    JsonStream stream([&](std::string_view part) { text += part; });
    stream.open(Json::object({{"a", 1}}), "children");
    for (const int item : {2, 3}) {
        stream.open(Json::object(), "items");
        stream.add(item);
        stream.add(true);
        stream.close();
    }
    stream.close(Json::object({{"more", false}}));
    std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
    EXPECT_EQ(text, R"({"a":1,"children":[{"items":[2,true]},{"items":[3,true]}],"more":false})");
}

TEST(Size, HasEveryUnitInAnyLetterCase) {
    const std::pair<const char*, uint64_t> cases[] = {
        {"4096", 4096},      {"64k", 65536},
        {"1.5MiB", 1572864}, {"2 GB", 2'000'000'000},
        {" 1KB\r\n", 1000},  {"1kib", 1024},
        {".5K", 512},        {"1.1kB", 1100},
        {"7B", 7},           {"18446744073709551615", UINT64_MAX}};
    for (const auto& [text, bytes] : cases) EXPECT_EQ(parse_size(text), bytes) << text;
    for (const char* text : {"", ".", "k", "-1", "1x", "1e3", "1 k b", "1,000"}) {
        EXPECT_THAT([&] { parse_size(text); }, fails_with("not a size")) << text;
    }
    EXPECT_THAT([] { parse_size("16EiB"); }, fails_with("too large"));
    EXPECT_THAT([] { parse_size(std::string(100, '9')); }, fails_with("too large"));
}

TEST(Text, CannotActOnATerminal) {
    EXPECT_EQ(printable("é日\x1b[2J\n\xff\xc2\x9b"), "é日\\x1b[2J\\x0a\\xff\\xc2\\x9b");
    EXPECT_EQ(shell_word("it's"), "'it'\\''s'");
    EXPECT_EQ(shell_word("a'\n"), "$'a\\'\\x0a'");
}

TEST(Text, IsMeasuredInColumns) {
    EXPECT_EQ(fit("日本語", 6), "日本語");
    EXPECT_EQ(fit("日本語", 4), "日…");
    EXPECT_EQ(fit_end("日本語", 4), "…語");
    EXPECT_THAT(wrap("one two threefold", 7), ElementsAre("one two", "threefo", "ld"));
}

TEST(Format, RoundsIntoTheNextUnit) {
    EXPECT_EQ(format_bytes(1023), "1023 B");
    EXPECT_EQ(format_bytes((1 << 20) - 1), "1.00 MiB");
    EXPECT_EQ(format_bytes(UINT64_MAX), "16.0 EiB");
    EXPECT_EQ(format_seconds(0.99999), "1.000 s");
    EXPECT_EQ(counted(1234567, "block"), "1,234,567 blocks");
}

TEST(OutputFile, AppearsWholeOrNotAtAll) {
    const std::string folder = fmt::format("{}memreel-output-{}", testing::TempDir(), ::getpid());
    std::filesystem::create_directory(folder);
    const std::string link = folder + "/link";
    std::filesystem::create_symlink("file", link);
    for (const size_t size : {3, 1 << 20}) {
        OutputFile out(link);
        out.write(std::string(size, 'x'));
        if (size == 3) out.commit();
    }
    EXPECT_EQ(std::filesystem::file_size(folder + "/file"), 3);
    EXPECT_THAT([&] { refuse_to_overwrite(folder + "/file", link); }, fails_with("is the input too"));
    EXPECT_EQ(std::filesystem::remove_all(folder), 3);
}

class Parser : public testing::Test {
protected:
    void parse(const std::vector<std::string>& words) {
        const Command run{.name = "run",
                          .parameters = {option("-o,--output", "", "", output), option("--top", "", "", top),
                                         option("--tag", "", "", tags)},
                          .trailing = positional("CMD", "", rest)};
        const Command merge{.name = "merge",
                            .parameters = {positional("FILE", "", rest), option("--tag", "", "", tags)}};
        parse_command_line({.name = "tool", .subcommands = {run, merge}}, words);
    }

    std::string output;
    uint64_t top = 0;
    std::vector<std::string> tags, rest;
};

TEST_F(Parser, ProgramsWordsStayVerbatim) {
    parse({"run", "-o", "out", "ls", "-o", "--help", "--", "", "[a,b]"});
    EXPECT_EQ(output, "out");
    EXPECT_THAT(std::exchange(rest, {}), ElementsAre("ls", "-o", "--help", "--", "", "[a,b]"));
    parse({"run", "--top=3", "--", "-x"});
    EXPECT_EQ(top, 3);
    EXPECT_THAT(rest, ElementsAre("-x"));
}

TEST_F(Parser, RepeatedOptionTakesOneWordEachTime) {
    parse({"merge", "--tag", "[a,b]", "one", "--tag", "c", "two"});
    EXPECT_THAT(tags, ElementsAre("[a,b]", "c"));
    EXPECT_THAT(rest, ElementsAre("one", "two"));
}

TEST_F(Parser, BadUsageIsNamed) {
    EXPECT_THAT([&] { parse({"run", "--top=-1", "ls"}); }, fails_with("--top takes a whole number"));
    EXPECT_THAT([&] { parse({"run", "--"}); }, fails_with("CMD is required"));
    EXPECT_THAT([&] { parse({"walk"}); }, fails_with("has run, merge"));
    EXPECT_THAT([&] { parse({"mrege"}); }, fails_with("did you mean 'merge'?"));
    EXPECT_THAT(
        [&] {
            parse({"merge", "one", "--tga=a", "--bad"});
        },
        fails_with("unknown option --tga=a --bad; did you mean '--tag'?"));
}

}  // namespace
}  // namespace memreel::cli
