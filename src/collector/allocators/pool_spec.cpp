#include "collector/allocators/pool_spec.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/size.hpp"
#include "ring/linked_allocators.hpp"

namespace memreel::collector {
namespace {

using ring::Effect;

// A C++ name may have commas of its own, inside brackets.
std::vector<std::string> split_outside_brackets(std::string_view text, char separator) {
    std::vector<std::string> parts(1);
    int depth = 0;
    for (const char letter : text) {
        depth += (letter == '(' || letter == '<' ? 1 : 0) - (letter == ')' || letter == '>' ? 1 : 0);
        if (letter == separator && depth == 0) {
            parts.emplace_back();
        } else {
            parts.back() += letter;
        }
    }
    for (std::string& part : parts) absl::StripAsciiWhitespace(&part);
    return parts;
}

int8_t parse_argument_position(std::string_view text) {
    if (text.size() != 1 || text[0] < '1' || text[0] > '0' + ring::kRegisterArguments)
        throw Error("'{}' is no argument's position, which goes from 1 to {}", text,
                    ring::kRegisterArguments);
    return static_cast<int8_t>(text[0] - '1');
}

void assign_role(PoolFunctionSpec& function, std::string_view role, std::string_view value) {
    const bool has_size = function.effect != Effect::kFree;
    if (role == "ptr" && function.effect != Effect::kAllocate) {
        function.block = parse_argument_position(value);
    } else if (role == "size" && has_size) {
        const size_t times = value.find('*');
        function.size = parse_argument_position(value.substr(0, times));
        if (times != value.npos) function.count = parse_argument_position(value.substr(times + 1));
    } else if (role == "bytes" && has_size) {
        function.fixed_size = parse_size(std::string(value));
    } else if (role == "out" && function.effect == Effect::kAllocate) {
        function.out = parse_argument_position(value);
    } else {
        throw Error(
            "'{}' does not fit there: ALLOC takes size, bytes and out, FREE takes ptr, and REALLOC takes "
            "ptr, size and bytes",
            role);
    }
}

PoolFunctionSpec parse_pool_function(Effect effect, std::string_view text) {
    PoolFunctionSpec function{effect};
    for (size_t equals = 0; (equals = text.rfind('=')) != text.npos;) {
        const size_t colon = text.rfind(':', equals);
        if (colon == text.npos)
            throw Error("a role follows its function after a colon, as in pool_alloc:size=2");
        assign_role(function, text.substr(colon + 1, equals - colon - 1), text.substr(equals + 1));
        text = text.substr(0, colon);
    }
    if (text.empty()) throw Error("a function's name is missing");
    function.name = text;
    return function;
}

PoolSpec parse_pool_spec(const std::string& text) {
    constexpr std::array kEffects = {Effect::kAllocate, Effect::kFree, Effect::kReallocate};
    const std::vector<std::string> parts = split_outside_brackets(text, ',');
    if (parts.size() < 2 || parts.size() > kEffects.size())
        throw Error("it takes two or three functions, ALLOC,FREE[,REALLOC], as in pool_alloc,pool_free");
    PoolSpec spec{text};
    for (size_t index = 0; index < parts.size(); ++index) {
        for (const std::string& function : split_outside_brackets(parts[index], '|'))
            spec.functions.push_back(parse_pool_function(kEffects[index], function));
    }
    return spec;
}

}  // namespace

std::vector<PoolSpec> parse_pool_specs(const std::vector<std::string>& texts) {
    if (texts.size() > ring::kMaxPools)
        throw Error("--allocator can be given {} times at most", ring::kMaxPools);
    std::vector<PoolSpec> specs;
    for (const std::string& text : texts) {
        try {
            specs.push_back(parse_pool_spec(text));
        } catch (const Error& error) {
            throw Error("--allocator '{}': {}", text, error.what());
        }
    }
    return specs;
}

}  // namespace memreel::collector
