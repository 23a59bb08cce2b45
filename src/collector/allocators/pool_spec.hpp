#pragma once

// What `record --allocator` is given: ALLOC,FREE[,REALLOC], where each is NAME[:ROLE=VALUE]..., or several
// of those with | between them.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ring/signature.hpp"

namespace memreel::collector {

struct PoolFunctionSpec {
    ring::Effect effect{};  // kAllocate, kFree or kReallocate
    std::string name;
    // Positions as in ring::Signature, where the user has given them.
    std::optional<int8_t> block;
    std::optional<int8_t> size;
    std::optional<int8_t> count;
    std::optional<int8_t> out;
    std::optional<uint64_t> fixed_size;

    bool has_roles() const { return block || size || out || fixed_size; }
};

struct PoolSpec {
    std::string text;  // as it was given
    std::vector<PoolFunctionSpec> functions;

    // That of the first allocating function.
    const std::string& heap_name() const { return functions.front().name; }
};

// Throws an Error that shows the right form.
std::vector<PoolSpec> parse_pool_specs(const std::vector<std::string>& texts);

}  // namespace memreel::collector
