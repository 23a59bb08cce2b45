#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "query/seek/progress.hpp"

namespace memreel::server {

enum class Status : uint16_t {
    kOk = 200,
    kBadRequest = 400,
    kForbidden = 403,
    kNotFound = 404,
    kWrongMethod = 405,
    kConflict = 409,
    kFailed = 500,
};

// Any other Error is answered with 400.
class Refusal : public Error {
public:
    Refusal(Status status, std::string_view message) : Error("{}", message), status_(status) {}
    Status status() const { return status_; }

private:
    Status status_;
};

struct HttpRequest {
    std::string method;
    std::string path;
    std::string host;
    std::string origin;
    std::multimap<std::string, std::string, std::less<>> query;
    query::Progress progress;  // cancels once the client has gone
};

struct HttpResponse {
    Status status = Status::kOk;
    std::string_view type = "application/json";
    std::string body;
};

}  // namespace memreel::server
