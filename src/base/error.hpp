#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace memreel::inline base {

// The one exception type. Its message is for the user: it names the cause and, if known, the cure.
class Error : public std::runtime_error {
public:
    template <class... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Makes an Error that ends with the text of errno, as in "cannot open x: Permission denied".
template <class... Args>
Error errno_error(fmt::format_string<Args...> format, Args&&... args) {
    const std::string cause = std::generic_category().message(errno);
    return Error("{}: {}", fmt::format(format, std::forward<Args>(args)...), cause);
}

}  // namespace memreel::inline base
