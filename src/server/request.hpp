#pragma once

#include "query/seek/moment.hpp"
#include "server/http.hpp"
#include "server/json.hpp"
#include "server/source_roots.hpp"
#include "server/trace_cache.hpp"

namespace memreel::net {
class Listener;
}

namespace memreel::server {

// All that the routes can reach.
struct Workspace {
    TraceCache traces;
    SourceRoots sources;
    std::shared_ptr<const OpenTrace> baseline;
    net::Listener* listener = nullptr;

    net::Listener& needed_listener() const {
        if (listener == nullptr) throw Error("this viewer records nothing; start it with --listen");
        return *listener;
    }
};

// A route's parameters. One that is missing or bad is an Error that names it.
class Request {
public:
    Request(const HttpRequest& http, Workspace& workspace) : http_(http), workspace_(workspace) {}

    Workspace& workspace() const { return workspace_; }
    const query::Progress& progress() const { return http_.progress; }

    bool has(std::string_view name) const { return http_.query.contains(name); }
    std::string text(std::string_view name, std::optional<std::string_view> otherwise = {}) const;
    std::vector<std::string> texts(std::string_view name) const;
    // The first choice is the default.
    std::string choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
    bool flag(std::string_view name) const { return choice(name, {"0", "1"}) == "1"; }
    uint64_t number(std::string_view name, uint64_t least, uint64_t most,
                    std::optional<uint64_t> otherwise = {}) const;
    uint64_t address(std::string_view name) const;

    // Runs `parse`, and blames any Error on the parameter.
    template <class Parse>
    auto parsed(std::string_view name, Parse parse) const {
        try {
            return parse();
        } catch (const Error& cause) {
            throw Error("{}: {}", name, cause.what());
        }
    }

    // From `trace`, which is needed only in a folder.
    const OpenTrace& trace() const;
    // From `heap`.
    query::HeapSelection heaps() const;
    // From `owner`, or else `heap`: whose blocks to show, while `peak` stays that of `heap`.
    query::HeapSelection owner() const;
    query::Moment moment(std::string_view name, std::string_view otherwise) const;
    // From `from` and `to`, in seconds, and `columns`.
    query::TimeColumns columns() const;

private:
    const HttpRequest& http_;
    Workspace& workspace_;
    mutable std::shared_ptr<const OpenTrace> trace_;
};

}  // namespace memreel::server
