#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "symbols/types/program_types.hpp"

namespace memreel::symbols {

// How a library type keeps its elements on the heap.
enum class Storage : uint8_t {
    kNone,
    kArray,       // one block of elements: vector, string, Vec
    kChunks,      // a table of such blocks: deque
    kNodes,       // a block for each element, behind a header of links, perhaps with a table of buckets
    kSwissTable,  // one block, with the elements below the address that the owner keeps: Rust's HashMap
    kTypedNodes,  // nodes whose type the debug information states: Rust's BTreeMap and LinkedList
    kClosure,     // one block of a type that the owner has erased: std::function
};

// What the bytes of a block are.
struct Layout {
    enum class Role : uint8_t {
        kObjects,       // one `element`, or several in a row
        kElements,      // the elements of `container`
        kNode,          // a node of `container`
        kTable,         // pointers to its nodes or chunks
        kControlBlock,  // the counts of a shared_ptr whose `element` is in another block
    };

    const Type* element = nullptr;    // null if unknown
    const Type* container = nullptr;  // as the program declares it: std::map, not the tree inside that
    Storage storage{};
    Role role{};
    uint32_t start = 0;  // the offset of the first element; for a table, that in the nodes

    bool is_known() const { return element != nullptr || container != nullptr; }

    bool operator==(const Layout&) const = default;
    template <class Hash>
    friend Hash AbslHashValue(Hash hash, const Layout& layout) {  // NOLINT(readability-identifier-naming)
        return Hash::combine(std::move(hash), layout.element, layout.container, layout.storage, layout.role,
                             layout.start);
    }
};

// What a word of a block is declared to be.
struct Pointer {
    enum class Kind : uint8_t {
        kPlain,
        kShared,    // a shared_ptr, which may point behind the counts in its block
        kInternal,  // from one block of a container to another
        kBorrowed,  // a weak pointer, an iterator, a view or the end of a vector: not the way to name a block
    };

    std::string member;  // such as `config.paths`, without the members of library types; may be empty
    Layout target;
    Kind kind{};
};

// How well a layout explains a block.
enum class Fit : uint8_t { kNone, kLoose, kExact };

// Answers what a pointer at some offset of a block is called and what it points to. It knows the containers
// and smart pointers of libstdc++, libc++ and Rust, whose declared pointer types hide their elements.
class Layouts {
public:
    explicit Layouts(ProgramTypes& types) : types_(types) {}

    // The offset that means the same in the block's first element, so that answers can be remembered.
    static uint64_t first_equivalent(const Layout& layout, uint64_t offset);
    // Several if the word is in a union, and none if it is declared as no pointer.
    std::vector<Pointer> pointers_at(const Layout& layout, uint64_t offset);
    // The members that lead to a word that is declared as no pointer, such as a uintptr_t.
    std::string member_at(const Layout& layout, uint64_t offset);

    // Judges a block of `size` bytes that the pointer enters at `offset`, and adjusts `layout` to it.
    static Fit fit(Layout& layout, Pointer::Kind kind, uint64_t offset, uint64_t size);

    // For a block that begins with a pointer into the vtable of that class.
    Layout of_class(size_t module, std::string_view name);
    // For the blocks in which a container keeps its elements. Unknown if the type is no container.
    Layout of_storage(const Type& container);

    // For people: `Payload`, `char[]`, `std::vector<Payload>`. Empty if unknown.
    std::string name_of(const Layout& layout);

private:
    struct Descent;
    struct LibraryType;

    const LibraryType* library_type(const Type& type);
    void descend(const Type& type, uint64_t offset, Descent descent, std::vector<Pointer>& found);
    void descend_record(const Type& record, uint64_t offset, Descent descent, std::vector<Pointer>& found);
    Pointer pointer_of(const Type& pointer, const Descent& descent);
    Layout storage_of(const Type& container, const Type& core, const LibraryType& known);
    const Type* find_core(const Type& type, int depth);

    ProgramTypes& types_;
    absl::flat_hash_map<const Type*, const LibraryType*> library_types_;
    std::string last_member_;  // where the latest descent ended
};

}  // namespace memreel::symbols
