#include "fuzz/targets.hpp"
#include "query/address/address_history.hpp"
#include "query/address/address_map.hpp"
#include "query/graph/holders.hpp"
#include "query/graph/leaks.hpp"
#include "query/lifetimes/lifetimes.hpp"
#include "query/resident/resident.hpp"
#include "query/seek/stay_scan.hpp"
#include "query/timeline/timeline.hpp"
#include "query/tree/tree.hpp"
#include "query/waste/waste.hpp"
#include "store/file/section_reader.hpp"
#include "store/random_events.hpp"
#include "store/sections/snapshot.hpp"
#include "store/verify.hpp"
#include "support/memory_sink.hpp"

// An input that starts like a trace is read as it is. Any other is an unpacked trace, which gets its
// compression and checksums here, so that mutations reach the decoders: sections of a kind byte, a byte
// that counts the parts, the parts and the summary, each of those with a 16-bit length. It has the
// present format version if a zero byte comes before all that, and otherwise version 1.

namespace memreel::fuzz {
namespace {

std::string with_length(std::string_view bytes) {
    return std::string(store::bytes_of(static_cast<uint16_t>(bytes.size()))).append(bytes);
}

std::string unpacked(const std::string& trace) {
    const auto storage = store::open_storage(test::ScratchFile(trace).path());
    std::string result(storage->version() == store::kFirstFormatVersion ? 0 : 1, '\0');
    for (const store::SectionEntry& section : storage->sections()) {
        if (section.kind == store::SectionKind::kDirectory) continue;
        std::string parts;
        char count = 0;
        for (store::RawSectionReader reader(storage->open(section), section); !reader.done(); ++count)
            parts += with_length(reader.read_part());
        result += std::string{static_cast<char>(section.kind), count} + parts + with_length(section.summary);
    }
    return result;
}

std::string packed(std::string_view input) {
    const auto take = [&](size_t size) {
        const std::string_view taken = input.substr(0, size);
        input.remove_prefix(taken.size());
        return taken;
    };
    const auto take_byte = [&] { return store::header_from<uint8_t>(take(1)).value_or(0); };
    const auto take_piece = [&] { return take(store::header_from<uint16_t>(take(2)).value_or(0)); };
    const bool is_first_version = !input.starts_with('\0');
    take(is_first_version ? 0 : 1);
    std::string trace;
    store::SectionFile file(std::make_unique<test::MemorySink>(trace));
    while (!input.empty()) {
        store::RawSectionWriter section(file, static_cast<store::SectionKind>(take_byte()));
        for (uint8_t parts = take_byte(); parts > 0; --parts) section.write_part(take_piece());
        section.close(take_piece());
    }
    file.write_directory();
    if (is_first_version) {
        const store::FileHeader header{.version = store::kFirstFormatVersion};
        trace.replace(0, sizeof header, store::bytes_of(header));
    }
    return trace;
}

// Each question gets its turn, whichever of the others find damage.
void ask_everything(const store::Trace& trace) {
    const query::HeapSelection heaps(trace, "");
    const auto ask = [](const std::function<void()>& question) {
        try {
            question();
        } catch (const Error&) {
            return;
        }
    };
    const auto tree = [&](Step step, query::SizeDetail sizes) {
        query::walk_tree(trace, query::group_blocks(trace, step, query::Measure::kLive, {heaps}, sizes), {},
                         [](const query::TreeNode&) {});
    };
    ask([&] { tree(query::peak_of(trace, heaps).step, query::SizeDetail::kNone); });
    ask([&] { tree(query::at_time(trace, trace.duration() / 2).step, query::SizeDetail::kExact); });
    ask([&] { query::address_map(trace, query::end_of(trace).step, heaps, {.most_cells = 8}); });
    ask([&] { query::address_map(trace, query::end_of(trace).step, query::HeapSelection(trace, "mmap")); });
    ask([&] { query::address_history(trace, {heaps}, 20); });
    ask([&] { query::measure_lifetimes(trace, heaps, {}); });
    ask([&] {
        query::StayScan scan(trace,
                             {.blocks = {heaps, 0, trace.steps() / 2}, .ended_since = trace.steps() / 4});
        while (!scan.next_batch().empty()) {
        }
    });
    ask([&] { query::HeapLevels(trace).timeline({{0, trace.duration(), 16}, {heaps.heaps()}}); });
    for (const store::ResidencyRef& sample : trace.residency())
        ask([&] { query::explain_resident(trace, sample); });
    ask([&] { query::find_leaks(trace, {}); });
    ask([&] { query::find_holders(trace, {}); });
    ask([&] { query::find_waste(trace, {}); });
    query::Cursor cursor(trace, query::end_of(trace));
    while (cursor.previous()) {
    }
}

}  // namespace

std::string sample_trace() {
    test::TraceBuilder builder(
        {.chunk_rows = 24, .chunks_per_totals = 2, .census_page_blocks = 8, .smallest_census = 4},
        test::kWithFreeStacks);
    test::RandomEvents(builder, 1).add(50);
    builder.note({.kind = NoteKind::kMark, .text = "loaded"});
    builder.write_caveat("Something was missed.");
    builder.write_residency(1, {{AreaKind::kBreak, "", 2 * kMinPageSize, 0, {{0, 2 * kMinPageSize}}}});
    builder.write_resident_levels({{0, kMinPageSize}, {2, 3 * kMinPageSize}});
    builder.write_snapshot({.blocks = 3, .bytes = 72},
                           store::encode_snapshot({.addresses = {16, 48, 80},
                                                   .sizes = {24, 24, 24},
                                                   .sites = std::vector<SiteId>(3),
                                                   .classes = {0, 1, 0},
                                                   .first_edges = {0, 0, 1, 2, 3},
                                                   .targets = {2, 1, 0},
                                                   .source_offsets = {8, 0, 0},
                                                   .target_offsets = {0, 8, 0},
                                                   .roots = {{RootKind::kVariable, "g_root"}},
                                                   .modules = {{"app"}},
                                                   .class_names = {"", "Job"},
                                                   .contents = {{.duplicate_bytes = 24}}}));
    ManagedCode& code = builder.managed_code();
    code.assemblies.push_back({builder.definitions().module({.path = "a.exe"}), "a", "mvid"});
    code.types.push_back({static_cast<AssemblyId>(1), ".Rock", "Rock"});
    code.methods.push_back({static_cast<TypeId>(1)});
    builder.finish();
    return builder.read();
}

void require_sound(const std::string& trace) {
    const test::ScratchFile file(trace);
    const store::Verification result = store::verify(store::open_storage(file.path()));
    for (const auto* problems : {&result.section_problems, &result.trace_problems}) {
        for (const std::string& problem : *problems)
            require(problem.empty(), "the result is sound: " + problem);
    }
}

void read_trace(std::string_view input) {
    const bool is_whole = input.starts_with(store::bytes_of(store::FileHeader::kMagic));
    const test::ScratchFile file(is_whole ? input : packed(input));
    const auto storage = store::open_storage(file.path());
    store::verify(storage);
    ask_everything(store::Trace(storage));
}

Seeds trace_seeds() {
    const std::string trace = sample_trace();
    require(unpacked(packed(unpacked(trace))) == unpacked(trace), "packing undoes unpacking");
    return {trace, unpacked(trace)};
}

void read_time(std::string_view input) {
    static const store::Trace trace(test::ScratchFile(sample_trace()).path());
    require(query::resolve_time(trace, input, query::HeapSelection(trace, "")).step <= trace.steps(),
            "a time is in the trace");
}

}  // namespace memreel::fuzz
