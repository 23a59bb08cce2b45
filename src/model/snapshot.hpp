#pragma once

// A snapshot is the graph of pointers between the live blocks and the program's roots at one instant. It
// holds edges and sums, never the program's data.

#include <ranges>
#include <string>
#include <vector>

#include "model/ids.hpp"

namespace memreel::inline model {

enum class SnapshotTrigger : uint8_t { kExit, kPeak, kMark, kCrash, kPeriod, kRequest, kDetach };

// As `record --snapshot` and JSON have it.
constexpr const char* name_of(SnapshotTrigger trigger) {
    constexpr const char* kNames[] = {"exit", "peak", "mark", "crash", "every", "request", "detach"};
    return kNames[index_of(trigger)];
}

struct SnapshotSummary {
    Step step = 0;
    Ticks time = 0;
    SnapshotTrigger trigger{};
    std::string name;  // of the mark, or as given to memreel_snapshot
    // If not empty, there is no graph and this says why, as a clause: "the recording is sampled".
    std::string failure;
    std::vector<std::string> caveats;  // whole sentences on what the graph may lack
    Ticks pause = 0;                   // how long the program was stopped
    uint64_t blocks = 0;
    uint64_t bytes = 0;
};

// In order of rank: a root holds only what no root of an earlier kind reaches.
enum class RootKind : uint8_t {
    kVariable,       // a module's writable data
    kThreadStorage,  // thread-local variables, and the C library's record of the thread
    kStack,
    kRegisters,
    kMapping,  // memory that the program has mapped itself
    kLoader,   // holds the dynamic loader's own blocks, as it hides some of its pointers; or, with a name, a
               // runtime's
};

// Memory outside the blocks that points to at least one of them.
struct Root {
    RootKind kind{};
    // A variable's demangled symbol, or a mapping's file. Empty for data that no symbol covers.
    std::string name;
    // For a variable, and for thread storage that has a name: a position in Snapshot::modules.
    uint32_t module = 0;
    // What the offsets of its edges count from, in the process and as the module's symbol table has it.
    // The symbol of a thread-local variable is an offset in the module's storage.
    uint64_t address = 0;
    uint64_t symbol_address = 0;
    ThreadId thread{};
    std::string thread_name;
};

struct SnapshotModule {
    std::string path;
    std::string build_id;  // raw bytes
};

// What the contents of one site's blocks show.
struct SiteContents {
    SiteId site{};
    // Blocks that equal an earlier one, byte for byte.
    uint64_t duplicate_bytes = 0;
    uint64_t duplicate_blocks = 0;
    // Long tails that are all zero, and the part of them that is not even resident.
    uint64_t unused_bytes = 0;
    uint64_t unused_blocks = 0;
    uint64_t untouched_bytes = 0;

    bool operator==(const SiteContents&) const = default;
};

// A position in the columns of a Snapshot. The blocks come first, then the roots.
using NodeId = uint32_t;

// Columns rather than structs, so that a question about 10^7 blocks can drop those that it is done with.
struct Snapshot {
    // For an offset that does not fit, and for an edge that stands for no word in memory: one from the
    // loader's root, or from a custom heap's block to the block that it was carved from.
    static constexpr uint32_t kNoOffset = UINT32_MAX;

    // By block, in address order. A custom heap's blocks follow the block that they lie in. Those that a
    // forked child has inherited are here too, though they are in no row of its trace.
    std::vector<uint64_t> addresses;
    std::vector<uint64_t> sizes;
    std::vector<SiteId> sites;
    std::vector<uint32_t> classes;  // a position in class_names, from a vtable pointer in the first word

    // By node, with one more entry at the end: where the node's edges begin.
    std::vector<uint32_t> first_edges;
    // By edge, in order of their offsets. An edge is a word that points to or into another block.
    std::vector<NodeId> targets;
    std::vector<uint32_t> source_offsets;
    std::vector<uint32_t> target_offsets;

    std::vector<Root> roots;
    std::vector<SnapshotModule> modules;
    std::vector<std::string> class_names{std::string()};  // demangled; the first means none
    std::vector<SiteContents> contents;

    NodeId blocks() const { return static_cast<NodeId>(sizes.size()); }
    NodeId node_of_root(size_t root) const { return static_cast<NodeId>(blocks() + root); }
    auto edges_of(NodeId node) const { return std::views::iota(first_edges[node], first_edges[node + 1]); }
};

}  // namespace memreel::inline model
