#pragma once

#include <string>
#include <string_view>

namespace memreel::names {

// Shortens a demangled C++ or Rust name to one like `std::vector<…>::push_back`. It drops the return type,
// parameters, ABI tags and inline namespaces, and elides template arguments. Other names stay as they are.
std::string short_name(std::string_view function);

// Returns the short name without the `<…>` marks: `std::vector::push_back`.
std::string bare_name(std::string_view function);

}  // namespace memreel::names
