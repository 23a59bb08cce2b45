#pragma once

#include <gmock/gmock.h>

#include "base/error.hpp"

namespace memreel::test {

// Matches a function that throws an Error with `text` in its message.
inline auto fails_with(const std::string& text) {
    return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

}  // namespace memreel::test
