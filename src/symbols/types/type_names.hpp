#pragma once

// The names of C++ and Rust types, which each compiler and the demangler spell in their own way.

#include <string>
#include <string_view>
#include <vector>

namespace memreel::symbols {

// `std::list` for `std::__cxx11::list<int>`. Empty for a type that is nested in a template.
std::string template_name(std::string_view type);
// `list` for the same.
std::string_view unqualified_identifier(std::string_view type);
// The arguments of the last template in the name.
std::vector<std::string_view> template_arguments(std::string_view type);

// Equal for the spellings of one type, such as `Box<long unsigned int, 3>` and `Box<unsigned long, 3ul>`.
std::string comparable_type_name(std::string_view type);

// As a programmer would write it: `std::unordered_map<int, shared_ptr<Payload>>`, `Vec<String>`.
std::string short_type_name(std::string_view type);

// Whether it belongs to a standard library or the like, whose member names tell the user nothing.
bool is_library_type(std::string_view type);

}  // namespace memreel::symbols
