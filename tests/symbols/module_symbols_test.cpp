#include "symbols/module_symbols.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "base/file.hpp"

namespace memreel {

void PrintTo(const SourceLocation& location, std::ostream* out) {
    *out << location.function << " at " << location.file << ":" << location.line;
}

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kSource = FIXTURES "/calls.cpp";
const std::string kId = "\x12\x34\x56\x78";
const std::string kWithId = "g++ -g -Wl,--build-id=0x12345678";
const std::string kSplit =
    "objcopy --only-keep-debug prog prog.dbg && objcopy --strip-all --add-gnu-debuglink=prog.dbg prog";

auto at(const std::string& function_pattern, const std::string& comment) {
    std::ifstream source(kSource);
    uint32_t line = 1;
    for (std::string text; std::getline(source, text) && !text.ends_with("// in " + comment);) ++line;
    return testing::FieldsAre(testing::MatchesRegex(function_pattern), kSource, line);
}

class Symbols : public testing::Test {
protected:
    void SetUp() override {
        folder_ = testing::TempDir() + "memreel-symbols-XXXXXX";
        ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    }
    void TearDown() override { std::filesystem::remove_all(folder_); }

    std::string path(const std::string& name) const { return folder_ + "/" + name; }

    void shell(const std::string& command) const {
        ASSERT_EQ(std::system(("cd '" + folder_ + "' && " + command).c_str()), 0) << command;
    }

    // Runs a command that prints addresses.
    void take_addresses(const std::string& command) {
        shell(command + " >addresses");
        std::ifstream in(path("addresses"));
        in >> std::hex;
        addresses_.assign(std::istream_iterator<uint64_t>(in), {});
    }

    void build(const std::string& compiler) {
        take_addresses(compiler + " -fno-optimize-sibling-calls '" + kSource + "' -o prog && ./prog");
    }

    symbols::ModuleSymbols open(const std::string& id = "", const symbols::SymbolSearch& search = {}) const {
        return {{path("prog"), id}, search};
    }

    void expect_lines(symbols::ModuleSymbols symbols) const {
        EXPECT_THAT(symbols.resolve(addresses_.at(0)),
                    ElementsAre(at(R"(store::open\(int\))", "open"),
                                at(R"(store::\(anonymous namespace\)::warm_up(\(\))?)", "warm_up"),
                                at(R"(store::Pool<double>::reserve\(double\))", "reserve")));
        EXPECT_THAT(symbols.resolve(addresses_.at(1)), ElementsAre(at(R"(store::hidden\(int\))", "hidden")));
        EXPECT_THAT(
            symbols.resolve(addresses_.at(2)),
            ElementsAre(at(R"(store::with_lambda\(\))", "with_lambda"),
                        at(R"(store::with_lambda\(\)::(\{lambda\}|\$_0)::operator\(\).*)", "lambda")));
        EXPECT_THAT(symbols.resolve(0x10), IsEmpty());
        EXPECT_THAT(symbols.resolve(UINT64_MAX), IsEmpty());
        EXPECT_EQ(symbols.quality(), symbols::SymbolQuality::kLines);
        EXPECT_EQ(symbols.problem(), "");
        EXPECT_FALSE(symbols.refused_build_id());
    }

    std::string folder_;
    std::vector<uint64_t> addresses_;
};

class Compilers : public Symbols, public testing::WithParamInterface<const char*> {};

TEST_P(Compilers, GiveInlineChains) {
    build(GetParam());
    expect_lines(open());
}

INSTANTIATE_TEST_SUITE_P(All, Compilers,
                         testing::Values("g++ -g -O0", "g++ -g -O2", "g++ -gdwarf-4 -O2", "g++ -g -O2 -flto",
                                         "g++ -g -gz -O2", "g++ -g -gz=zlib-gnu -O2",
                                         "g++ -g -O2 -Wl,--compress-debug-sections=zstd",
                                         "g++ -g -O2 -fno-pie -no-pie", "g++ -g -O2 -gsplit-dwarf",
                                         "g++ -gdwarf-4 -O2 -gsplit-dwarf",
                                         "g++ -g -O2 -fdebug-types-section",
                                         "g++ -g -O2 -ffunction-sections -Wl,--gc-sections", "clang++ -g -O2",
                                         "clang++ -gdwarf-4 -O2", "clang++ -g -O2 -gsplit-dwarf",
                                         "clang++ -g -O2 -ffunction-sections",
                                         "clang++ -g -O2 -ffunction-sections -Wl,--gc-sections"));

TEST_F(Symbols, NamesFunctionsWithoutDwarf) {
    build("g++ -O2");
    symbols::ModuleSymbols symbols = open();
    EXPECT_EQ(symbols.quality(), symbols::SymbolQuality::kFunctions);
    EXPECT_THAT(symbols.resolve(addresses_.at(1)), ElementsAre(SourceLocation{"store::hidden(int)"}));
}

TEST_F(Symbols, PrefersThePublicAliasAndNeverGuesses) {
    take_addresses("gcc -g -shared -fPIC '" FIXTURES
                   "/library.c' -o prog && nm -n prog"
                   " | grep -E ' (copy_text|after_export)' | cut -c-16");
    EXPECT_EQ(open().resolve(addresses_.at(0)).at(0).function, "copy_text");
    shell("strip prog");
    symbols::ModuleSymbols symbols = open();
    EXPECT_EQ(symbols.quality(), symbols::SymbolQuality::kExportedOnly);
    EXPECT_THAT(symbols.resolve(addresses_.at(1) - 1), ElementsAre(SourceLocation{"copy_text"}));
    EXPECT_THAT(symbols.resolve(addresses_.at(1)), IsEmpty());
}

TEST_F(Symbols, FollowsDebugLinkAndChecksItsChecksum) {
    build("g++ -g -Wl,--build-id=none");
    shell(kSplit);
    expect_lines(open());
    shell("mkdir .debug && mv prog.dbg .debug");
    expect_lines(open());
    shell("mv .debug other");
    expect_lines(open("", {{path("other")}}));
    shell("echo >>other/prog.dbg");
    symbols::ModuleSymbols stale = open("", {{path("other")}});
    EXPECT_THAT(stale.problem(), HasSubstr("prog.dbg is from another build"));
    EXPECT_THAT(stale.resolve(addresses_.at(0)), IsEmpty());
}

TEST_F(Symbols, NeedsOnlyTheDebugFileInAFolder) {
    build(kWithId);
    shell(kSplit + " && rm prog");
    EXPECT_EQ(open(kId).problem(), "not found");
    for (const std::string& name : std::vector<std::string>{"prog", "prog.debug", "any-name",
                                                            ".build-id/12/345678.debug", path("prog")}) {
        SCOPED_TRACE(name);
        shell("rm -rf store && install -D prog.dbg 'store/" + name + "'");
        expect_lines(open(kId, {{path("absent"), path("store")}}));
    }
}

TEST_F(Symbols, RemapsPaths) {
    build(kWithId);
    expect_lines({{"/elsewhere/prog", kId}, {.remaps = {{"/elsewhere/", folder_}}}});
}

TEST_F(Symbols, RefusesAnotherBuild) {
    build(kWithId);
    shell("mkdir right && cp prog right");
    build("g++ -g -Wl,--build-id=0xabcdef01");
    symbols::ModuleSymbols symbols = open(kId);
    EXPECT_TRUE(symbols.refused_build_id());
    EXPECT_EQ(symbols.problem(), path("prog") + " has build id abcdef01, the trace needs 12345678");
    EXPECT_EQ(symbols.quality(), symbols::SymbolQuality::kNone);
    EXPECT_THAT(symbols.resolve(addresses_.at(0)), IsEmpty());
    expect_lines(open(kId, {{path("right")}}));

    shell("mkdir wrong && mv prog wrong/prog.debug && strip right/prog -o prog");
    EXPECT_TRUE(open(kId, {{path("wrong")}}).refused_build_id());
    shell("mv prog right/prog");
    EXPECT_FALSE(open(kId, {{path("right")}}).refused_build_id());
}

TEST_F(Symbols, ReadsADeletedFileByItsDescriptor) {
    build(kWithId);
    const File file(path("prog"), O_RDONLY);
    shell("rm prog");
    expect_lines({{path("prog"), kId, file.descriptor()}, {}});
    EXPECT_GT(file.size(), 0);
}

TEST_F(Symbols, NoticesAFileOverwrittenInUse) {
    build(kWithId);
    symbols::ModuleSymbols symbols = open(kId);
    EXPECT_EQ(symbols.resolve(addresses_.at(0)).size(), 3);
    shell("echo text >prog");
    EXPECT_THAT(symbols.resolve(addresses_.at(1)), IsEmpty());
    EXPECT_THAT(symbols.problem(), HasSubstr("is not an ELF file"));
}

TEST_F(Symbols, ReadsDwzFiles) {
    build(kWithId + " -O2");
    shell("cp prog twin && dwz -m common.debug prog twin");
    expect_lines(open(kId));
    shell("rm common.debug && mkfifo common.debug");
    symbols::ModuleSymbols symbols = open(kId);
    EXPECT_THAT(symbols.resolve(addresses_.at(0)), ElementsAre(SourceLocation{"store::open(int)"}));
    EXPECT_THAT(symbols.problem(), HasSubstr("needs the dwz file common.debug"));
    EXPECT_EQ(symbols.quality(), symbols::SymbolQuality::kFunctions);
}

TEST_F(Symbols, ReadsTheSupplementOfDwarf5) {
    build(kWithId + " -O2");
    shell("cp prog twin && dwz -5 -m common.debug prog twin");
    expect_lines(open(kId));
    shell("mkdir store && mv common.debug store/any-name");
    EXPECT_THAT(open(kId).resolve(addresses_.at(0)), ElementsAre(SourceLocation{"store::open(int)"}));
    expect_lines(open(kId, {{path("store")}}));
}

TEST_F(Symbols, ReadsDwarfPackages) {
    // The first unit moves the second away from the start of every section.
    shell("echo 'int first(int* a) { return *a; } int second(int b) { return first(&b); }' >first.cpp");
    for (const auto& [compiler, packer] :
         {std::pair("g++ -gdwarf-4", "dwp"), std::pair("clang++ -gdwarf-5 -ffunction-sections", "llvm-dwp"),
          std::pair("clang++ -gdwarf-5", "llvm-dwp")}) {
        SCOPED_TRACE(compiler);
        build(std::string(compiler) + " -O2 -gsplit-dwarf first.cpp");
        shell(std::string(packer) + " -e prog -o prog.dwp && rm *.dwo");
        expect_lines(open());
    }
    shell("mkdir store && mv prog.dwp store");
    expect_lines(open("", {{path("store")}}));
}

TEST_F(Symbols, ReadsADwoFileThatIsCompressedOrMoved) {
    build("g++ -g -O2 -gsplit-dwarf");
    shell("objcopy --compress-debug-sections=zstd *.dwo");
    expect_lines(open());
    shell("mkdir store && mv *.dwo store");
    expect_lines(open("", {{path("store")}}));
}

TEST_F(Symbols, ReadsMiniDebugInfoBesideTheExports) {
    take_addresses("gcc -shared -fPIC '" FIXTURES
                   "/library.c' -o prog && nm -n prog | grep -E ' (copy_text|after_export)' | cut -c-16");
    shell(
        "objcopy --only-keep-debug prog mini && objcopy -S --keep-symbol=after_export mini && xz mini && "
        "strip prog && objcopy --add-section .gnu_debugdata=mini.xz prog");
    symbols::ModuleSymbols symbols = open();
    EXPECT_THAT(symbols.resolve(addresses_.at(0)), ElementsAre(SourceLocation{"copy_text"}));
    EXPECT_THAT(symbols.resolve(addresses_.at(1)), ElementsAre(SourceLocation{"after_export"}));

    shell("truncate -s -20 mini.xz && objcopy --update-section .gnu_debugdata=mini.xz prog");
    symbols = open();
    EXPECT_THAT(symbols.resolve(addresses_.at(0)), ElementsAre(SourceLocation{"copy_text"}));
    EXPECT_THAT(symbols.problem(), HasSubstr(".gnu_debugdata"));
}

TEST_F(Symbols, SaysWhenADwoFileIsMissing) {
    build("g++ -g -gsplit-dwarf");
    shell("for name in *.dwo; do rm $name && mkfifo $name; done");
    symbols::ModuleSymbols symbols = open();
    EXPECT_THAT(symbols.resolve(addresses_.at(1)), ElementsAre(at(R"(store::hidden\(int\))", "hidden")));
    EXPECT_THAT(symbols.problem(), HasSubstr(".dwo is missing"));
}

TEST_F(Symbols, OpensOnlyRegularFiles) {
    shell("mkfifo prog");
    EXPECT_EQ(open().problem(), path("prog") + " is not a regular file");
    shell("rm prog && touch prog");
    EXPECT_EQ(open().problem(), path("prog") + " is not an ELF file");
}

TEST_F(Symbols, SurvivesDamage) {
    std::mt19937 random(1);
    for (const char* flags : {" -O2 -ffunction-sections -Wl,--gc-sections", " -O2 -gz"}) {
        build(kWithId + flags);
        File file(path("prog"), O_RDWR);
        const std::string intact = file.read_at(0, file.size());
        int resolved = 0;
        int reported = 0;
        for (int round = 0; round < 300; ++round) {
            std::string bytes = intact;
            for (int flips = 0; flips < 20; ++flips)
                bytes[random() % bytes.size()] = static_cast<char>(random());
            file.write_at(0, bytes);
            symbols::ModuleSymbols symbols = open();
            for (const uint64_t address : addresses_) resolved += !symbols.resolve(address).empty();
            reported += !symbols.problem().empty();
        }
        EXPECT_GT(resolved, 0);
        EXPECT_GT(reported, 0);
    }
}

}  // namespace
}  // namespace memreel
