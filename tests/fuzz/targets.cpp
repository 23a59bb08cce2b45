#include "fuzz/targets.hpp"

#include <cstring>
#include <stdexcept>

#include "collector/allocators/pool_spec.hpp"
#include "collector/code/perf_map.hpp"
#include "collector/control/messages.hpp"
#include "collector/python/line_table.hpp"
#include "collector/python/source_outline.hpp"
#include "memtrace/export/export.hpp"
#include "memtrace/import.hpp"
#include "memtrace/stream/stream_importer.hpp"
#include "mono/aot_format.hpp"
#include "mono/aot_merge.hpp"
#include "mono/aot_names.hpp"
#include "query/sites/suppressions.hpp"
#include "support/fake_glibc.hpp"
#include "support/memory_sink.hpp"
#include "support/memtrace_stream.hpp"
#include "support/scratch_file.hpp"
#include "symbols/dwarf/cursor.hpp"
#include "symbols/dwarf/dwarf_package.hpp"
#include "symbols/dwarf/supplement.hpp"

namespace memreel::fuzz {
namespace {

std::string imported_stream(std::string_view input) {
    std::string trace;
    memtrace::StreamImporter importer(
        {.open_sink = [&](const memtrace::Client&) { return std::make_unique<test::MemorySink>(trace); }});
    importer.feed(input.substr(0, input.size() / 2));
    importer.feed(input.substr(input.size() / 2));
    importer.finish();
    return trace;
}

void read_stream(std::string_view input) { require_sound(imported_stream(input)); }

Seeds stream_seeds() {
    using memtrace::Code;
    test::ClientStream stream;
    stream.add(Code::kHeapCreate, {1U, "pool"})
        .add(Code::kHeapAddCore, {1U, 0x1000U, 0x1000U})
        .add(Code::kHeapAllocate, {1U, 0x1000U, 16U}, {0x401000, 0x402000}, "rock.dds")
        .add(Code::kHeapFree, {1U, 0x1000U}, {0x401000})
        .add(Code::kMark, {"level"})
        .add(Code::kAddressAllocate, {0x8000U, 0x4000U, "reserved"})
        .add(Code::kVirtualCommit, {0x8000U, 0x1000U})
        .add(Code::kHeapDestroy, {1U})
        .add(Code::kEndStream);
    return {stream.bytes()};
}

void read_mtrace(std::string_view input) {
    const test::ScratchFile file(input);
    std::string trace;
    memtrace::import_mtrace(File(file.path(), O_RDONLY),
                            {.open_sink = [&] { return std::make_unique<test::MemorySink>(trace); }});
    require_sound(trace);
}

Seeds mtrace_seeds() {
    Seeds seeds;
    for (const std::string& trace : {imported_stream(stream_seeds()[0]), sample_trace()}) {
        std::string& bytes = seeds.emplace_back();
        memtrace::export_mtrace(store::Trace(test::ScratchFile(trace).path()),
                                [&](std::string_view piece) { bytes += piece; });
    }
    return seeds;
}

void read_aot_profile(std::string_view input) {
    const aot::Profile profile = aot::decode(input, "input");
    require(aot::decode(aot::encode(profile), "copy") == profile, "a profile survives a rewrite");
    const aot::Names names(profile);
    for (const aot::Index method : profile.all<aot::Method>()) names.method(method);
    aot::merge(std::vector{profile, profile});
}

Seeds aot_profile_seeds() {
    aot::Profile profile;
    const aot::Index module = profile.add(aot::Module{"game", "mvid"});
    const aot::Index instance = profile.add(aot::Instance{{profile.add(aot::Type{module, {}, ".Rock"})}});
    const aot::Index pool = profile.add(aot::Type{module, instance, "Game.Pool`1"});
    profile.add(aot::Method{pool, instance, 1, "Put", "void(int)"});
    return {aot::encode(profile)};
}

void read_suppression_file(std::string_view input) {
    static const store::Trace trace(test::ScratchFile(sample_trace()).path());
    const test::ScratchFile file(input);
    std::vector<query::Suppression> rules = query::read_suppressions({&file.path(), 1});
    std::vector<SiteTotal> sites(trace.catalog().sites.size(), {1, 1, 1, 1});
    query::suppress(trace, rules, sites);
}

void read_perf_map(std::string_view input) {
    collector::PerfMap whole;
    collector::PerfMap pieces;
    whole.append(input);
    pieces.append(input.substr(0, input.size() / 2));
    pieces.append(input.substr(input.size() / 2));
    const auto name = [](const std::string* found) { return found != nullptr ? *found : ""; };
    for (const uint64_t address : {uint64_t{0}, uint64_t{0x1010}, UINT64_MAX})
        require(name(whole.name_at(address)) == name(pieces.name_at(address)), "a split changes no name");
}

// The first byte says whether it is a request or a reply.
void read_control_message(std::string_view input) {
    if (input.starts_with('q')) collector::encode(collector::decode_request(input.substr(1)));
    if (input.starts_with('r')) {
        require(collector::encode(collector::decode_reply(input.substr(1))).size() <=
                    std::max(input.size(), collector::kMaxControlBytes),
                "a reply fits a packet");
    }
}

Seeds control_seeds() {
    return {"q" + collector::encode(collector::ControlRequest{.name = "warm", .image = 2}),
            "r" + collector::encode(collector::ControlReply{.outcomes = {{.pid = 7, .trace = "t.reel"}}})};
}

// The input serves as every section, so that a mutation can make one part point at any other.
void read_dwarf_package(std::string_view input) {
    symbols::read_supplement_link(input);
    require(symbols::DwarfPackage([&](std::string_view) { return input; }).extract(7).size() <= 32,
            "a unit has few sections");
}

Seeds dwarf_package_seeds() {
    // One unit with the id 7, in row 1. It has columns for .debug_info and for the offsets of its strings.
    std::string index;
    for (const uint32_t word : {5, 2, 1, 1, 7, 0, 1, 1, 6, 0, 0, 8, 16}) symbols::put_fixed(index, word);
    return {index};
}

// The input is .debug_info, and from its second half on also .debug_abbrev.
void read_dwarf_supplement(std::string_view input) {
    std::string units(input.substr(0, input.size() / 2));
    symbols::with_gnu_references(input.substr(units.size()), std::vector{std::span<char>(units)});
}

Seeds dwarf_supplement_seeds() {
    return {
        std::string("\x08\0\0\0\5\0\1\x08\0\0\0\0"
                    "\1\x2e\0\x31\x1c\x3a\x21\x7f\0\0\0\0",
                    24)};
}

// The first byte chooses the release. Each ten that follow overwrite a word of a sound heap.
void read_old_heap(std::string_view input) {
    if (input.empty()) return;
    test::FakeGlibc glibc(test::kGlibcReleases[static_cast<uint8_t>(input[0]) % test::kGlibcReleases.size()]);
    for (input.remove_prefix(1); input.size() >= 10; input.remove_prefix(10)) {
        uint16_t position = 0;
        uint64_t word = 0;
        std::memcpy(&position, input.data(), sizeof position);
        std::memcpy(&word, input.data() + sizeof position, sizeof word);
        // An odd position makes a small number an address.
        glibc.at(test::FakeGlibc::kBase + position / 2 * sizeof word % test::FakeGlibc::kBytes) =
            word + position % 2 * test::FakeGlibc::kBase;
    }
    uint64_t end = 0;
    for (const Range& block : glibc.list().blocks)
        require(std::exchange(end, block.end) <= block.begin && !block.empty(), "blocks do not overlap");
}

void read_python_code(std::string_view input) {
    const collector::SourceOutline outline(input);
    for (const uint32_t line : {0U, 2U, UINT32_MAX}) {
        for (const std::string_view name : {"f", "<lambda>"})
            require(outline.qualified_name(name, line).ends_with(name),
                    "a qualified name ends in the bare one");
    }
    using enum ring::LineFormat;
    for (const ring::LineFormat format : {kSteps, kRanges, kLocations})
        require(collector::PythonLines(format, input, 1).line_at(2) <= INT32_MAX, "no line is negative");
}

}  // namespace

void require(bool condition, const std::string& what) {
    if (!condition) throw std::logic_error("it does not hold that " + what);
}

std::span<const Target> targets() {
    static constexpr Target kTargets[] = {
        {"trace", read_trace, trace_seeds},
        {"chunk", read_chunk, chunk_seeds},
        {"ring", read_rings, ring_seeds},
        {"eh_frame", read_eh_frame, eh_frame_seeds},
        {"memtrace_stream", read_stream, stream_seeds},
        {"memtrace_file", read_mtrace, mtrace_seeds},
        {"aot_profile", read_aot_profile, aot_profile_seeds},
        {"suppressions", read_suppression_file, [] { return Seeds{"# why\r\nleak:^ma*n$\n\nleak:app.c\n"}; }},
        {"perf_map", read_perf_map, [] { return Seeds{"1000 20 JS:*f a.js\n0x1010 0x8 g\r\n"}; }},
        {"control", read_control_message, control_seeds},
        {"dwarf_package", read_dwarf_package, dwarf_package_seeds},
        {"dwarf_supplement", read_dwarf_supplement, dwarf_supplement_seeds},
        {"old_heap", read_old_heap,
         [] {
             return Seeds{"0", "1", "2", "3"};
         }},
        {"pool_spec", [](std::string_view input) { collector::parse_pool_specs({std::string(input)}); },
         [] {
             return Seeds{"a,b", "a:size=2*3:out=1|P<a, b>::c(int, int):bytes=1k,b:ptr=2,c:ptr=1:size=2"};
         }},
        {"python", read_python_code,
         [] {
             return Seeds{"class A:\n @d\n def f(a='''\n'''): \\\n pass # (\n", "\x81\x05\xe8\x48\x03"};
         }},
        {"time", read_time,
         [] {
             return Seeds{"peak",          "1.5s",  "200 MS",      "@12",   "mark:loaded",
                          "mark:loaded:1", "0.001", "end-1h30min", "@1,234"};
         }},
    };
    return kTargets;
}

}  // namespace memreel::fuzz
