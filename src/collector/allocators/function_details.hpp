#pragma once

// What DWARF or a mangled name says of a function.

#include <optional>
#include <string>
#include <vector>

#include "collector/allocators/module_code.hpp"

namespace memreel::collector {

struct FunctionParameter {
    enum class Kind : uint8_t {
        kInteger,
        kUntypedPointer,  // void*
        kText,            // const char*
        kOutPointer,      // a pointer to a pointer
        kOtherPointer,
        kOther,  // an enumeration, a boolean or `this`
    };

    Kind kind{};
    std::string name;
};

struct Prototype {
    // Those that are integers or pointers, up to the first structure that is passed by value.
    std::vector<FunctionParameter> parameters;
    bool returns_pointer = true;
    // Nothing if it is not known.
    std::optional<uint64_t> stack_bytes;
    // `this` may come first, and is not listed.
    bool may_lack_this = false;
};

struct FunctionDetails {
    std::optional<Prototype> prototype;
    // The functions of its own source file that have a copy of it, by address.
    std::vector<uint64_t> inlined_into;
};

FunctionDetails details_of(const ModuleCode& module, const FunctionSymbol& function);

// The functions with this unqualified name that DWARF says were inlined, by the names that their symbols
// would have.
std::vector<std::string> inline_functions_named(const ModuleCode& module, std::string_view identifier);

}  // namespace memreel::collector
