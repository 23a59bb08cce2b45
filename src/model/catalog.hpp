#pragma once

#include <string>
#include <vector>

#include "model/ids.hpp"

namespace memreel::inline model {

// A return address, as the module's own file counts addresses. Without a module, the bare address.
struct Frame {
    ModuleId module{};
    uint64_t offset = 0;
};

// Stacks form a tree: each is its caller's stack and one more frame.
struct StackNode {
    StackId caller{};
    FrameId frame{};
};

// Scopes nest in the same way.
struct ScopeNode {
    ScopeId outer{};
    StringId kind{};
    StringId text{};
};

enum class HeapKind : uint8_t { kCustom, kMalloc, kManaged, kAddressSpace };

// All allocators of one name.
struct Heap {
    StringId name{};
    HeapKind kind{};

    bool counts_in_totals() const { return kind != HeapKind::kAddressSpace; }
};

// The class of the mappings that the allocator behind malloc makes for itself.
inline constexpr std::string_view kAllocatorClass = "allocator";

// Everything that blocks are grouped by, size aside.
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

enum class ModuleKind : uint8_t { kElf, kPe, kGeneratedCode, kManaged };

struct Module {
    std::string path;
    std::string build_id;  // raw bytes
    uint64_t base = 0;     // what was added to offsets when it was first loaded
    uint64_t size = 0;
    ModuleKind kind{};
};

// The definitions that rows refer to. Each table starts with the entries that ids.hpp names.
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

    const std::string& name_of(HeapId id) const { return (*this)[(*this)[id].name]; }
};

}  // namespace memreel::inline model
