#include <random>

#include "memtrace/export/export.hpp"
#include "memtrace/import.hpp"
#include "memtrace/stream/stream_importer.hpp"
#include "store/verify.hpp"
#include "support/errors.hpp"
#include "support/memory_sink.hpp"
#include "support/memtrace_stream.hpp"
#include "support/trace_builder.hpp"

namespace memreel::memtrace {
namespace {

using namespace test;

// Every kind of event, with so few heaps and addresses that many contradict each other.
std::string random_stream(uint64_t seed, int events) {
    std::mt19937_64 random(seed);
    const auto any_width = [&] { return random() >> random() % 64; };
    const auto address = [&] { return random() % 12 * 16; };
    const auto text = [&] {
        return std::string(random() % 50 == 0 ? 9000 : random() % 9, 'a' + random() % 9);
    };
    ClientStream stream;
    const auto add = [&](Code code, const std::vector<ClientStream::Field>& fields) {
        std::vector<uint64_t> stack(random() % 4);
        for (uint64_t& frame : stack) frame = any_width();
        stream.add(code, fields, stack, text());
    };
    for (int event = 0; event < events; ++event) {
        const uint64_t heap = random() % 3;
        switch (const uint64_t kind = random() % 24) {
            case 0:
                add(Code::kModuleDump, {1U, text(), any_width(), any_width(), 1U, "a.exe", 0U, 9U, 0U});
                break;
            case 1: add(Code::kMark, {text()}); break;
            case 2: add(Code::kAddressAllocate, {address(), address(), text()}); break;
            case 3: add(Code::kAddressFree, {address()}); break;
            case 4: add(Code::kVirtualCommit, {any_width(), any_width()}); break;
            case 5: add(Code::kVirtualDecommit, {any_width(), any_width()}); break;
            case 6: add(Code::kHeapCreate, {heap, random() % 2 == 0 ? "Pool" : "Main"}); break;
            case 7: add(Code::kHeapDestroy, {heap}); break;
            case 8: add(Code::kHeapAddCore, {heap, address(), address()}); break;
            case 9: add(Code::kHeapRemoveCore, {heap, address(), address()}); break;
            default:
                if (kind < 17) {
                    add(Code::kHeapAllocate, {heap, address(), random() % 1000});
                } else if (kind < 20) {
                    add(Code::kHeapReallocate, {heap, address(), address(), random() % 1000});
                } else {
                    add(Code::kHeapFree, {heap, address()});
                }
        }
    }
    return stream.add(Code::kEndStream).bytes();
}

std::string trace_of(
    std::string_view stream, const std::function<size_t()>& piece_size = [] { return SIZE_MAX; }) {
    std::string trace;
    StreamImporter importer(
        {.open_sink = [&](const Client&) { return std::make_unique<MemorySink>(trace); }});
    while (!stream.empty()) {
        // A copy, so that a sanitizer sees any read past the piece.
        const std::string piece(stream.substr(0, piece_size()));
        importer.feed(piece);
        stream.remove_prefix(piece.size());
    }
    importer.finish();
    return trace;
}

std::string mtrace_of(const store::Trace& trace) {
    std::string bytes;
    export_mtrace(trace, [&](std::string_view piece) { bytes += piece; });
    return bytes;
}

std::string import_bytes(std::string_view input) {
    std::string trace;
    import_trace(ScratchFile(input).path(),
                 {.open_sink = [&] { return std::make_unique<MemorySink>(trace); }});
    return trace;
}

// Live bytes by heap name, after each tick at which they changed.
using History = std::map<Ticks, std::map<std::string, uint64_t>>;

History history_of(const store::Trace& trace) {
    History history;
    std::map<std::string, uint64_t> live;
    const Catalog& catalog = trace.catalog();
    for (const Row& row : all_rows(trace)) {
        if (row.kind == RowKind::kNote || !catalog[catalog[row.block.site].heap].counts_in_totals()) continue;
        live[catalog.name_of(catalog[row.block.site].heap)] +=
            ends_block(row.kind) ? -row.block.size : row.block.size;
        history[row.time] = live;
    }
    return history;
}

TEST(MemTraceStream, GivesTheSameTraceHoweverItIsSplit) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
        std::mt19937_64 random(seed);
        std::string stream = random_stream(seed, 300);
        if (seed % 4 == 1) stream.resize(stream.size() - random() % 1000);
        if (seed % 4 == 2) stream[stream.size() / 2] ^= '\x80';
        const std::string whole = trace_of(stream);
        for (const size_t longest : {1, 7, 100, 20'000})
            EXPECT_TRUE(trace_of(stream, [&] { return 1 + random() % longest; }) == whole)
                << seed << " " << longest;
    }
}

TEST(MemTraceStream, DecodesNumbersOfEveryWidth) {
    ClientStream stream;
    std::vector<uint64_t> sizes;
    for (int bits = 0; bits < 64; ++bits)
        sizes.insert(sizes.end(), {uint64_t{1} << bits, UINT64_MAX >> bits});
    for (const uint64_t size : sizes) stream.add(Code::kVirtualCommit, {0U, size});
    std::vector<uint64_t> decoded;
    for (const Note& note :
         all_notes(store::Trace(ScratchFile(trace_of(stream.bytes())).path()), {NoteKind::kCommit}))
        decoded.push_back(note.size);
    EXPECT_EQ(decoded, sizes);
}

TEST(MemTraceStream, AnEventCountsOnlyWhenWhole) {
    ClientStream stream;
    const size_t before = stream.bytes().size();
    const std::string bytes =
        stream.add(Code::kHeapAllocate, {0U, 1U << 30, 1000U}, {1, 2}, "rock.dds").bytes();
    for (size_t size = before; size <= bytes.size(); ++size) {
        const store::Trace trace(ScratchFile(trace_of(bytes.substr(0, size))).path());
        EXPECT_EQ(trace.events(), size == bytes.size() ? 2U : 1U);
        EXPECT_EQ(trace.complete(), size == before || size == bytes.size());
    }
}

TEST(MemTraceFile, ComesBackWithTheSameHistoryAndNoNewAnomaly) {
    for (uint64_t seed = 0; seed < 40; ++seed) {
        const store::Trace first(ScratchFile(trace_of(random_stream(seed, 500))).path());
        const store::Trace second(ScratchFile(import_bytes(mtrace_of(first))).path());
        EXPECT_EQ(history_of(second), history_of(first)) << seed;
        EXPECT_EQ(second.count_notes({NoteKind::kAnomaly}), first.count_notes({NoteKind::kAnomaly})) << seed;
    }
}

TEST(MemTraceFile, DamageGivesASoundTraceOrAnError) {
    const std::string stream = random_stream(1, 60);
    const std::string file = mtrace_of(store::Trace(ScratchFile(trace_of(stream)).path()));
    std::mt19937_64 random(1);
    int imported = 0;
    for (int round = 0; round < 600; ++round) {
        std::string input = round % 2 == 0 ? file : stream;
        for (int flips = 0; flips < 4; ++flips) input[random() % input.size()] = static_cast<char>(random());
        if (round % 5 == 0) input.resize(random() % input.size());
        ScratchFile trace;
        try {
            trace.write(import_bytes(input));
        } catch (const Error& error) {
            EXPECT_THAT(error.what(), testing::HasSubstr("neither an .mtrace file nor a MemTrace stream"));
            continue;
        }
        ++imported;
        EXPECT_TRUE(store::verify(store::open_storage(trace.path())).sound()) << round;
    }
    EXPECT_GT(imported, 500);
}

TEST(MemTraceFile, ATablePast32BitOffsetsIsRefusedBeforeAnyWrite) {
    TraceBuilder builder(store::StoreTuning{});
    ingest::LiveHeap& heap = builder.open_heap("malloc", HeapKind::kMalloc);
    CatalogBuilder& definitions = builder.definitions();
    StackId stack{};
    // Each stack is one frame deeper than the last, which makes 8 * 33,000^2 / 2 bytes.
    for (uint64_t depth = 1; depth <= 33'000; ++depth) {
        stack = definitions.stack(stack, definitions.frame({}, 1));
        builder.allocate(heap, 16 * depth, 1, definitions.site({heap.id(), stack}));
    }
    const auto trace = builder.finish();
    EXPECT_THAT([&] { export_mtrace(*trace, [](std::string_view) { ADD_FAILURE(); }); },
                fails_with("32-bit offsets"));
}

TEST(MemTraceFile, ModulesThatSharedAnAddressKeepTheirOwnSymbols) {
    TraceBuilder builder;
    ingest::LiveHeap& heap = builder.open_heap("malloc", HeapKind::kMalloc);
    CatalogBuilder& definitions = builder.definitions();
    for (const std::string name : {"first", "second"}) {
        const FrameId frame = definitions.frame(definitions.module({name, "", 0x7000, 0x1000}), 0x10);
        builder.write_symbols({{{frame, {{name}}}}});
        builder.allocate(heap, name.size(), 1, definitions.site({heap.id(), definitions.stack({}, frame)}));
    }
    const store::Trace again(ScratchFile(import_bytes(mtrace_of(*builder.finish()))).path());
    std::vector<std::string> names;
    for (const Site& site : again.catalog().sites)
        names.push_back(
            again.frames()[again.frames().locations(again.catalog()[site.stack].frame)[0].function]);
    EXPECT_THAT(names, testing::ElementsAre("first", "second"));
}

}  // namespace
}  // namespace memreel::memtrace
