#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "store/verify.hpp"
#include "support/errors.hpp"
#include "support/memory_sink.hpp"
#include "support/trace_builder.hpp"

namespace memreel::test {
namespace {

using ChunkOffset = store::SectionOffset<store::SectionKind::kChunk>;
using ChunkWriter = store::SectionWriter<store::SectionKind::kChunk>;

template <class Reader, class Offset>
concept CanSeek = requires(Reader reader, Offset offset) {
    reader.seek(offset);
};

static_assert(CanSeek<store::ChunkReader, ChunkOffset>);
static_assert(!CanSeek<store::ChunkReader, store::CensusOffset> && !CanSeek<store::ChunkReader, uint64_t>);
static_assert(!std::is_constructible_v<ChunkOffset, uint64_t> &&
              !std::is_constructible_v<uint64_t, ChunkOffset>);

// Long enough to reach the file before its section is closed.
std::string long_part() {
    std::string bytes(store::kDefaultPartBytes + 1, '\0');
    std::ranges::generate(bytes, [random = std::mt19937()]() mutable { return static_cast<char>(random()); });
    return bytes;
}

class Sections : public testing::Test {
protected:
    void write_section(const std::string& part) {
        ChunkWriter out(file);
        out.write_part(part);
        out.close("summary");
    }
    std::shared_ptr<const store::Storage> open() {
        copy.write(bytes);
        return store::open_storage(copy.path());
    }

    std::string bytes;
    store::SectionFile file{std::make_unique<MemorySink>(bytes)};
    ScratchFile copy;
};

TEST_F(Sections, AbandonedSectionVanishes) {
    write_section("first");
    const std::string before = bytes;
    for (const std::string& part : {std::string("short"), long_part()}) {
        ChunkWriter(file).write_part(part);
        EXPECT_EQ(bytes, before);
    }
    write_section("second");
    const auto storage = open();
    ASSERT_EQ(storage->sections().size(), 2);
    EXPECT_EQ(store::ChunkReader(*storage, storage->sections()[1]).read_part(), "second");
}

TEST_F(Sections, OpenSectionIsSeenOnlyOnceClosed) {
    ChunkWriter out(file);
    out.write_part(long_part());
    ASSERT_GT(bytes.size(), store::kDefaultPartBytes);
    EXPECT_TRUE(open()->sections().empty());
    EXPECT_THAT([&] { write_section("other"); }, fails_with("two sections"));
    out.close();
    const auto storage = open();
    ASSERT_EQ(storage->sections().size(), 1);
    EXPECT_TRUE(store::ChunkReader(*storage, storage->sections()[0]).read_part() == long_part());
}

TEST_F(Sections, OffsetIsAPlainIntegerThatLeadsBackToItsPart) {
    ChunkWriter out(file);
    out.write_part("one");
    store::ByteWriter summary;
    out.offset().write(summary);
    out.write_part("two");
    out.close(summary.take());

    const auto storage = open();
    const store::SectionEntry& section = storage->sections()[0];
    EXPECT_EQ(section.summary, store::bytes_of(uint64_t{sizeof(store::PartHeader) + 3}));
    store::ByteReader in(section.summary);
    store::ChunkReader reader(*storage, section);
    reader.seek(ChunkOffset::read(in));
    EXPECT_EQ(reader.read_part(), "two");
    EXPECT_THAT([&] { store::CensusReader(*storage, section); }, fails_with("not a census section"));
}

TEST_F(Sections, ReaderKeepsItsStorageAlive) {
    write_section("kept");
    auto storage = open();
    store::ChunkReader reader(*storage, storage->sections()[0]);
    storage.reset();
    EXPECT_EQ(reader.read_part(), "kept");
}

TEST_F(Sections, NewerVersionIsRefusedByName) {
    bytes = store::bytes_of(store::FileHeader{.version = store::kFormatVersion + 1,
                                              .inverse_version = ~(store::kFormatVersion + 1)});
    EXPECT_THAT([&] { open(); }, fails_with(fmt::format("format version {}", store::kFormatVersion + 1)));
    bytes = store::bytes_of(
        store::FileHeader{.version = store::kFormatVersion + 1, .inverse_version = ~store::kFormatVersion});
    EXPECT_THAT([&] { open(); }, fails_with("damaged in its file header"));
}

TEST_F(Sections, ReadLogIsWrittenWhenTheLastReaderLetsGo) {
    ChunkWriter out(file);
    out.write_part("one");
    const ChunkOffset second = out.offset();
    out.write_part("three");
    out.close();
    const std::string path = fmt::format("{}memreel-read-log-{}", testing::TempDir(), ::getpid());
    File(path, O_WRONLY | O_CREAT).write_at(0, bytes);
    {
        auto storage = store::with_read_log(store::open_storage(path));
        store::ChunkReader reader(*storage, storage->sections()[0]);
        storage.reset();
        reader.seek(second);
        EXPECT_EQ(reader.read_part(), "three");
        reader.seek({});
        EXPECT_FALSE(std::filesystem::exists(path + ".log"));
    }
    EXPECT_THAT(File(path + ".log", O_RDONLY).read_at(0, 1000),
                testing::MatchesRegex("Section: 3, size: 64\nTime: [0-9]+ \\+ [0-9]+\n"
                                      "Seek: 15\nRead: 12\nRead: 5\nSeek: -32\n"));
    std::filesystem::remove(path);
    std::filesystem::remove(path + ".log");
}

TEST(Appending, UnknownSectionIsSkipped) {
    TraceBuilder builder;
    builder.note({.kind = NoteKind::kMark, .text = "kept"});
    const auto before = builder.finish();
    std::string bytes = builder.read();
    store::SectionFile file(std::make_unique<MemorySink>(bytes), before->storage().sections());
    store::RawSectionWriter out(file, static_cast<store::SectionKind>(1000));
    out.write_part("from the future");
    out.close("too");
    for (const bool with_directory : {false, true}) {
        if (with_directory) file.write_directory();
        const ScratchFile copy(bytes);
        const auto storage = store::open_storage(copy.path());
        EXPECT_EQ(store::name_of(storage->sections()[before->storage().sections().size()].kind),
                  "unknown kind 1000");
        EXPECT_EQ(all_notes(store::Trace(storage)), all_notes(*before));
        EXPECT_EQ(store::verify(storage).sound(), with_directory);
    }
}

TEST(FrameConverter, NamesImproveAndIdsStay) {
    const std::vector<Frame> frames{{}, {}, {ModuleId{1}, 0x1a2b}, {ModuleId::kNone, 0x77}};
    store::FrameConverter converter(frames);
    const auto name = [&](uint32_t frame) {
        return converter[converter.locations(FrameId{frame}).back().function];
    };
    const store::NameId placeholder = converter.locations(FrameId{2}).back().function;
    EXPECT_EQ(name(0), "[truncated]");
    EXPECT_EQ(name(2), "module#1+0x1a2b");
    EXPECT_EQ(name(3), "0x77");

    converter.set_modules({{}, {.path = "/lib/libfoo.so"}});
    EXPECT_EQ(name(2), "libfoo.so+0x1a2b");
    EXPECT_FALSE(converter.has_symbol(FrameId{2}));

    converter.add_symbols({.frames = {{FrameId{2}, {{"outer", "a.c", 1}, {"inlined", "a.h", 2}}}}});
    converter.add_symbols({.frames = {{FrameId{2}, {}}}, .problems = {{ModuleId{1}, "gone"}}});
    EXPECT_EQ(name(2), "inlined");
    EXPECT_EQ(converter.module_problem(ModuleId{1}), "gone");
    EXPECT_EQ(converter[placeholder], "module#1+0x1a2b");
    EXPECT_THAT([&] { converter.add_symbols({.frames = {{FrameId{4}, {}}}}); }, fails_with("does not exist"));
}

}  // namespace
}  // namespace memreel::test
