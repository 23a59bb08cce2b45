#pragma once

// Whose code a frame is, judged by where it was installed and where its source lay. A site is named after the
// user's own code if the stack has any. docs/symbols.md explains the rule.

#include <cstdint>
#include <string_view>

namespace memreel::names {

// In rising order of how much a function's name tells the user about a block.
enum class Origin : uint8_t {
    kFoundation,  // containers, strings and other tools for any purpose: libc, Boost, QtCore, GLib
    kDependency,  // other code that the user did not write: a system library, a crate, a Python package
    kOwn,
};

// `path` is that of a binary.
Origin origin_of_module(std::string_view path);
// `function` is demangled, and `file` is empty if it is not known. A frame has the lower of the two origins.
Origin origin_of_source(std::string_view function, std::string_view file);

// Whether this source file belongs to the standard library of C++ or Rust.
bool is_standard_source(std::string_view file);

}  // namespace memreel::names
