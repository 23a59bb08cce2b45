#pragma once

#include <string>
#include <string_view>

namespace memreel::symbols {

// Whether `name` has the form of a C++, Rust or D linkage name.
bool is_mangled(std::string_view name);

// Whether the name has constraints on its template arguments, as Clang 18 and GCC 14 mangle them, that
// libiberty cannot read. demangle() then gives it only up to those arguments.
bool has_unreadable_constraints(std::string_view name);

// Drops what compilers append to the parts and copies of a function: .cold, .isra.0, .llvm.123.
std::string_view without_clone_suffix(std::string_view name);

// Returns a C++ name without its return type, or a Rust name without its hash. A very long result is cut and
// ends in an ellipsis. A name that is not mangled, or is too complex to demangle safely, is returned as it
// is.
std::string demangle(std::string_view name);

}  // namespace memreel::symbols
