#pragma once

#include <absl/container/flat_hash_map.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/module_symbols.hpp"

namespace memreel::symbols {

struct Type;

struct Member {
    std::string_view name;  // empty for a base class or an anonymous union
    uint64_t offset = 0;
    const Type* type = nullptr;
};

// A type without its typedefs and qualifiers. References are pointers, and Rust's enums are unions.
struct Type {
    enum class Kind : uint8_t { kScalar, kPointer, kArray, kRecord };

    Kind kind{};
    std::string name;              // qualified
    uint64_t size = 0;             // 0 if unknown, as for a record that is only declared
    const Type* target = nullptr;  // what a pointer points to, null for void; the element of an array

    // Where ProgramTypes reads the rest when it is asked.
    size_t module = 0;
    Dwarf_Die die{};
    mutable std::optional<std::vector<Member>> members;
    mutable const Type* definition = nullptr;
};

// The types of a program, read from the DWARF of its modules as they are asked for. A module is opened
// when it is first needed. Missing or damaged DWARF gives null, never an exception: see problem().
class ProgramTypes {
public:
    // What is known of one function on the stack of an allocation.
    struct Call {
        struct Variable {
            const Type* type = nullptr;
            bool is_this = false;       // or Rust's `self`
            bool on_this_line = false;  // declared on the line of the call
        };

        const Type* result = nullptr;
        std::vector<Variable> variables;
        size_t module = 0;
        Dwarf_Die die{};
    };

    // Modules are known by their position in `modules`. One without a path is never opened.
    ProgramTypes(std::vector<ModuleQuery> modules, SymbolSearch search);
    ~ProgramTypes();

    // `address` is an ELF virtual address, or the offset of a thread-local variable in its module's block.
    const Type* variable(size_t module, uint64_t address, bool is_thread_local);
    // For a thread-local variable whose offset the DWARF lacks.
    const Type* variable_named(size_t module, std::string_view name);
    // Never null: a class that the module does not define has its name and nothing else.
    const Type* class_named(size_t module, std::string_view name);
    // The function at `address`, then each call inlined there. `lines` has the current line of each.
    std::vector<Call> calls_at(size_t module, uint64_t address, std::span<const uint32_t> lines);
    // The records of that unqualified name that the function's source file knows.
    std::vector<const Type*> records_known_to(const Call& call, std::string_view identifier);

    // The definition of a record that `type` only declares, if its module has one. Else `type`.
    const Type* defined(const Type* type);
    // Data members and bases, in order of offset. Those of a union overlap.
    std::span<const Member> members(const Type& record);
    const Type* template_argument(const Type& record, size_t index);
    uint64_t alignment(const Type& type, int depth = 0);

    // Opens the module. Why it gives no types, or nothing if it does.
    const std::string& problem(size_t module);

private:
    struct Module;

    Module* open(size_t module);
    const Type* type_of(size_t module, Dwarf_Die owner, int depth = 0);
    const Type* read(size_t module, Dwarf_Die die, int depth);
    const Type* read_array(size_t module, Dwarf_Die die, int depth);
    const Type* defined_anywhere(const Type* type);
    void add_members(const Type& record, Dwarf_Die parent, std::vector<Member>& members, int depth);
    void add_variables(Call& call, Dwarf_Die scope, uint32_t line, int depth);

    SymbolSearch search_;
    std::vector<std::unique_ptr<Module>> modules_;
    std::deque<Type> types_;
    absl::flat_hash_map<const void*, const Type*> by_die_;
    absl::flat_hash_map<std::pair<size_t, std::string>, const Type*> by_name_;
};

}  // namespace memreel::symbols
