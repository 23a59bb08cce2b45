#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "query/graph/typed_snapshot.hpp"
#include "query/sites/stacks.hpp"
#include "query/tree/block_selection.hpp"
#include "server/http/http.hpp"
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
    std::unique_ptr<TraceCache> baseline;
    net::Listener* listener = nullptr;
    std::vector<std::string> wrappers;  // the program's own allocator wrappers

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
    std::optional<std::string> optional_text(std::string_view name) const;
    std::vector<std::string> texts(std::string_view name) const;
    // The first choice is the default.
    std::string choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
    bool flag(std::string_view name) const { return choice(name, {"0", "1"}) == "1"; }
    uint64_t number(std::string_view name, uint64_t least, uint64_t most,
                    std::optional<uint64_t> otherwise = {}) const;
    uint64_t address(std::string_view name) const;

    // The number in `page`, counted from 0.
    size_t page() const { return number("page", 0, UINT32_MAX, 0); }

    // The trace that `trace` names. That parameter is needed only when a folder is viewed.
    // If `run` is given, a trace that has been recorded again since is refused.
    const query::IndexedTrace& trace() const { return *shared_trace(); }
    const std::shared_ptr<const query::IndexedTrace>& shared_trace() const;
    // Null if the viewer has none.
    const std::shared_ptr<const query::IndexedTrace>& baseline() const;
    query::SiteNames site_names() const { return {trace(), workspace_.wrappers}; }

    // These read the parameters that many routes share.
    std::string heap() const { return text("heap", ""); }
    std::string at() const { return text("at", "peak"); }
    // The filters on blocks, under the names of their options.
    query::BlockCriteria criteria() const;
    // From `at`, for the routes about a snapshot.
    query::SnapshotQuestion snapshot() const { return {optional_text("at"), workspace_.wrappers}; }
    // From `from`, `to` and `columns`.
    query::TimeSpan span() const;

private:
    const HttpRequest& http_;
    Workspace& workspace_;
    mutable std::shared_ptr<const query::IndexedTrace> trace_, baseline_;
};

}  // namespace memreel::server
