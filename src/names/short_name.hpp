#pragma once

#include <string>
#include <string_view>

namespace memreel::names {

// A demangled C++ or Rust name without return type, parameters, ABI tags and inline namespaces, and
// with template arguments elided: `std::vector<…>::push_back`. Other names stay as they are.
std::string short_name(std::string_view function);

// The short name without the `<…>` marks: `std::vector::push_back`.
std::string bare_name(std::string_view function);

}  // namespace memreel::names
