#pragma once

#include "server/http/http.hpp"

namespace memreel::server {

// Keeps out other users of the machine, who lack the token, and other sites in the user's browser.
class Authorization {
public:
    Authorization();

    // The first part of every path.
    const std::string& token() const { return token_; }
    // Returns the path after `/TOKEN/`, or throws a Refusal.
    std::string_view admit(const HttpRequest& request) const;

private:
    std::string token_;
};

}  // namespace memreel::server
