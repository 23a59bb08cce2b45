#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "model/ids.hpp"

namespace memreel::inline model {

// One call in a stack. The offset is its return address less the module's load address, so it is the same in
// every run. Without a module it is the bare address.
struct Frame {
    ModuleId module{};
    uint64_t offset = 0;
};

// Stacks form a tree: each is its caller's stack and one more frame.
struct StackNode {
    StackId caller{};
    FrameId frame{};
};

// A scope is a label that the program puts on its allocations, such as the kind `asset` with the text
// `fire.fx`. Scopes nest, and so form a tree as stacks do.
struct ScopeNode {
    ScopeId outer{};
    StringId kind{};
    StringId text{};
};

enum class HeapKind : uint8_t { kCustom, kMalloc, kManaged, kAddressSpace, kPython };

// A heap as queries see it. Allocators that share a name, such as one pool for each thread, are one heap.
struct Heap {
    StringId name{};
    HeapKind kind{};

    // Mappings hold the blocks of the other heaps, and much that is never touched, so they would swamp a
    // total.
    bool counts_in_totals() const { return kind != HeapKind::kAddressSpace; }
};

// Mappings that the allocator behind malloc makes for itself have this class, which tells them from the
// program's own.
inline constexpr std::string_view kAllocatorClass = "allocator";
// These two are mapped by libc for the program.
inline constexpr std::string_view kThreadStackClass = "thread stack";
inline constexpr std::string_view kSystemVClass = "System V segment";

// The blocks that are found at an attach have a stack of one frame. It and its module have one of these
// names.
inline constexpr std::string_view kBeforeAttach = "[before attach]";
inline constexpr std::string_view kOldLoaderBlocks = "[dynamic loader]";
inline bool labels_old_blocks(std::string_view module) {
    return module == kBeforeAttach || module == kOldLoaderBlocks;
}

// The one frame, and its module, of what a trace knows only as a sum: see DroppedSites.
inline constexpr std::string_view kDroppedSites = "[dropped sites]";

// Where a block comes from: everything that queries group blocks by, except size. A block stores only its
// SiteId, and totals are kept for each site.
struct Site {
    HeapId heap{};
    StackId stack{};
    ScopeId scope{};
    StringId thread_name{};
    StringId class_name{};

    bool operator==(const Site&) const = default;
    template <class Hash>
    friend Hash AbslHashValue(Hash hash, const Site& site) {  // NOLINT(readability-identifier-naming)
        return Hash::combine(std::move(hash), site.heap, site.stack, site.scope, site.thread_name,
                             site.class_name);
    }
};

enum class ModuleKind : uint8_t { kElf, kPe, kGeneratedCode, kManaged, kPython };

struct Module {
    std::string path;
    std::string build_id;  // raw bytes
    uint64_t base = 0;     // the address at which it was first loaded
    uint64_t size = 0;
    ModuleKind kind{};
};

// The tables of definitions that rows refer to by id. Each table starts with the predefined entries that
// ids.hpp names.
struct Catalog {
    std::vector<std::string> strings{std::string()};
    std::vector<Frame> frames{index_of(FrameId::kFirstReal)};
    std::vector<StackNode> stacks{1};
    std::vector<ScopeNode> scopes{1};
    std::vector<Heap> heaps{1};
    std::vector<Site> sites;

    const std::string& operator[](StringId id) const { return strings[index_of(id)]; }
    const Frame& operator[](FrameId id) const { return frames[index_of(id)]; }
    const StackNode& operator[](StackId id) const { return stacks[index_of(id)]; }
    const ScopeNode& operator[](ScopeId id) const { return scopes[index_of(id)]; }
    const Heap& operator[](HeapId id) const { return heaps[index_of(id)]; }
    const Site& operator[](SiteId id) const { return sites[index_of(id)]; }

    // Whether a total may count some memory twice. malloc and pymalloc each get theirs from the kernel.
    bool may_nest_heaps() const {
        return std::any_of(heaps.begin() + 1, heaps.end(), [](const Heap& heap) {
            return heap.kind == HeapKind::kCustom || heap.kind == HeapKind::kManaged;
        });
    }

    const std::string& name_of(HeapId id) const { return (*this)[(*this)[id].name]; }
};

}  // namespace memreel::inline model
