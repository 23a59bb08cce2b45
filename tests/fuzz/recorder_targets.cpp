#include <unistd.h>

#include <cstring>

#include "collector/rings/shared_rings.hpp"
#include "collector/translate/translator.hpp"
#include "fuzz/targets.hpp"
#include "recorder/unwind/dwarf_expression.hpp"
#include "support/memory_sink.hpp"
#include "support/trace_builder.hpp"

namespace memreel::fuzz {
namespace {

using ring::Kind;
using ring::Word;

constexpr size_t kRingWords = 512;

std::string one_ring(Word first_ticket, const std::vector<std::pair<Kind, std::vector<Word>>>& records) {
    std::string bytes;
    Word ticket = first_ticket;
    for (const auto& [kind, fields] : records) {
        bytes += store::bytes_of(
            ring::first_word(ticket * ring::kTicketStep, ring::kHeaderWords + fields.size(), kind));
        bytes += store::bytes_of(ring::second_word(0, kind == Kind::kThreadStart ? 0 : 1));
        for (const Word field : fields) bytes += store::bytes_of(field);
        ticket += 2;
    }
    return bytes;
}

}  // namespace

// The first byte says how many words are the first ring's. The rest are the second's.
void read_rings(std::string_view input) {
    if (input.empty()) return;
    std::string words(input.substr(1));
    // So that no module's path leads to a file of this machine.
    std::ranges::replace(words, '/', '_');
    const size_t split = std::min(words.size(), sizeof(Word) * static_cast<uint8_t>(input[0]));

    static collector::SharedFile file(2 * ring::kMaxOverrunBytes);
    std::array<ring::RingHeader, 2> headers;
    collector::RingMerger merger;
    for (size_t index = 0; index < headers.size(); ++index) {
        constexpr size_t kBytes = kRingWords * sizeof(Word);
        const std::string part =
            (index == 0 ? words.substr(0, split) : words.substr(split)).substr(0, kBytes);
        std::memcpy(file.at(index * kBytes, kBytes), part.data(), part.size());
        headers[index].buffers[0] = {0, index * kBytes, kBytes};
        headers[index].buffer_count = 1;
        headers[index].head = part.size() / sizeof(Word);
        merger.add_ring(headers[index], file);
    }

    static collector::Symbolizer symbolizer;
    std::string trace;
    ingest::Ingest ingest(std::make_unique<test::MemorySink>(trace), {}, test::kTinyTuning);
    collector::CodeMap code(ingest, symbolizer, {.pid = static_cast<uint32_t>(getpid())});
    const collector::Clock clock(false, std::chrono::steady_clock::now());
    collector::Translator translator(
        ingest, code, merger, clock, {},
        {[](uint64_t, const collector::ForkPoint&) {}, [](const std::string&, ring::SkipReason) {},
         [](const collector::RecordView&) {}});
    translator.name_pools({"pool"});
    merger.start_round(Word{1} << 62);
    for (auto batch = merger.next_batch(); !batch.empty(); batch = merger.next_batch())
        translator.translate(batch);
    translator.finish({});
    ingest.end({.kind = EndKind::kExit});
    ingest.finish();
    require_sound(trace);
}

Seeds ring_seeds() {
    const auto event = [](ring::ManagedEvent kind) { return static_cast<Word>(kind); };
    const std::string first = one_ring(0, {{Kind::kThreadStart, {7, 0, 1, 'a'}},
                                           {Kind::kStack, {0, 0, 0x401000, 0x402000}},
                                           {Kind::kModuleLoad, {0x400000, 0x400000, 0x500000, 1, 0, 1, 'm'}},
                                           {Kind::kMalloc, {0x1000, 16}},
                                           {Kind::kReallocIntent, {0x1000}},
                                           {Kind::kRealloc, {0x1000, 0x2000, 64}},
                                           {Kind::kFree, {0x2000}},
                                           {Kind::kMap, {0x10000, 0x4000, 1}},
                                           {Kind::kUnmap, {0x11000, 0x1000}},
                                           {Kind::kFork, {1}}});
    const std::string second =
        one_ring(1, {{Kind::kThreadStart, {8, 0x7000, 1, 'b'}},
                     {Kind::kStack, {0, 1, 0x401000}},
                     {Kind::kHeapCreate, {1, 1, 'h'}},
                     {Kind::kCoreAdd, {1, 0x3000, 0x100}},
                     {Kind::kScopePush, {1, 'k', 1, 't'}},
                     {Kind::kHeapAllocate, {1, 0x3000, 8}},
                     {Kind::kHeapReset, {1}},
                     {Kind::kReserve, {0x20000, 0x1000, 1, 'r'}},
                     {Kind::kManagedEvent, {event(ring::ManagedEvent::kRuntime), 1, 2, 2, 0}},
                     {Kind::kManagedEvent, {event(ring::ManagedEvent::kAssembly), 5, 0, 0, 0, 0}},
                     {Kind::kManagedEvent, {event(ring::ManagedEvent::kType), 6, 5, 1, 0, 0, 0}},
                     {Kind::kManagedObject, {0x5001, 24, 6}},
                     {Kind::kManagedEvent, {event(ring::ManagedEvent::kMoves), 0x5001, 0x6000}},
                     {Kind::kManagedEvent, {event(ring::ManagedEvent::kCollection), 1, 2}}});
    return {static_cast<char>(first.size() / sizeof(Word)) + first + second};
}

// The input is a module that starts with its .eh_frame_hdr.
void read_eh_frame(std::string_view input) {
    using recorder::RegisterRule;
    const std::vector<uint8_t> module(input.begin(), input.end());
    const uint8_t* const begin = module.data();
    const auto table = std::make_unique<recorder::CallFrameTable>();
    bool found = false;
    for (const uint64_t offset : {0x100, 0x104, 0x1ff}) {
        if (!table->find(reinterpret_cast<uint64_t>(begin) + offset, begin, begin, begin + module.size()))
            continue;
        found = true;
        recorder::StackMemory memory{};
        memory.open({.copy = [](void*, uint64_t, size_t) { return false; }});
        const auto evaluate = [&](const RegisterRule& rule) {
            if (rule.kind >= RegisterRule::Kind::kAtExpression)
                recorder::evaluate(rule.expression(), 0, {}, memory);
        };
        evaluate(table->row().cfa);
        std::ranges::for_each(table->row().registers, evaluate);
    }
    if (!found) throw Error("no row");
}

Seeds eh_frame_seeds() {
    const auto word = [](uint32_t value) { return std::string(store::bytes_of(value)); };
    const auto entry = [&](const std::string& body) { return word(body.size()) + body; };
    constexpr uint32_t kCommonAt = 20;
    const std::string common = entry(word(0) + std::string("\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1", 14));
    const auto frame_at = static_cast<uint32_t>(kCommonAt + common.size());
    const std::string frame =
        entry(word(frame_at + 4 - kCommonAt) + word(0x100 - frame_at - 8) + word(0x100) +
              std::string("\0\x41\x0e\x10\x86\2\x0a\x43\x0f\4\x77\x08\x33\x22", 14));
    return {"\1\x1b\3\x3b" + word(kCommonAt - 4) + word(1) + word(0x100) + word(frame_at) + common + frame};
}

}  // namespace memreel::fuzz
