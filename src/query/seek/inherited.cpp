#include "query/seek/inherited.hpp"

#include <absl/container/flat_hash_set.h>

#include "query/processes/relatives.hpp"
#include "query/seek/live_blocks.hpp"

namespace memreel::query {
namespace {

constexpr int kMaxGenerations = 64;

}  // namespace

Inheritance inheritance_of(const store::Trace& trace, Step step, const Progress& progress) {
    Inheritance found;
    absl::flat_hash_set<uint64_t> freed;
    std::unique_ptr<store::Trace> ancestor;
    const store::Trace* child = &trace;
    for (int generation = 0; child->process().start == StartKind::kFork; ++generation) {
        if (generation == kMaxGenerations) {
            found.problem = fmt::format("only {} generations of forks are followed", kMaxGenerations);
            break;
        }
        child->for_each_note(
            {NoteKind::kInheritedFree}, [&](const Note& note) { freed.insert(note.address); }, 0, step);
        const uint64_t events = child->process().parent_events;
        try {
            if (events == 0) throw Error("the moment of the fork is not known");
            ancestor = open_parent(*child);
            if (events < start_of(*ancestor).events)
                throw Error("the fork is in the dropped start of {}", ancestor->path());
        } catch (const Error& error) {
            found.problem = error.what();
            break;
        }
        child = ancestor.get();
        step = after_events(*child, events).step;
        const auto add_blocks = [&](std::span<const Block> blocks) {
            for (const Block& block : blocks) {
                if (!freed.contains(block.address)) found.blocks.push_back({block.address, block.end()});
            }
        };
        const auto add_mappings = [&](std::span<const Block> blocks) {
            for (const Block& block : blocks) {
                // A child has only the thread that forked.
                if (is_thread_stack(child->catalog(), block)) continue;
                found.mappings.push_back(
                    {{block.address, block.end()}, is_allocators(child->catalog(), block)});
            }
        };
        for_each_live_block(*child, step, {HeapSelection(*child, "")}, add_blocks, progress);
        for_each_live_block(*child, step, {HeapSelection(*child, "mmap")}, add_mappings, progress);
    }
    std::ranges::sort(found.blocks, {}, &Range::begin);
    std::ranges::sort(found.mappings, {},
                      [](const Inheritance::Mapping& mapping) { return mapping.range.begin; });
    return found;
}

}  // namespace memreel::query
