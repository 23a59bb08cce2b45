#pragma once

#include <absl/container/node_hash_map.h>

#include "store/trace.hpp"

namespace memreel::query {

// A function's name without what changes from build to build: the suffixes of compiler-made copies,
// Rust's hashes and the positions of lambdas.
std::string stable_name(std::string_view function);

// The names by which the functions of different traces are matched. Code without symbols has no
// identity but its address, so all of it in one module shares a name.
class StableNames {
public:
    explicit StableNames(const store::Trace& trace) : trace_(trace) {}

    // `location` is one of the frame's.
    const std::string& of(FrameId frame, const store::Location& location);

private:
    std::string without_symbol(ModuleId module) const;

    const store::Trace& trace_;
    absl::node_hash_map<store::NameId, std::string> names_;
};

}  // namespace memreel::query
