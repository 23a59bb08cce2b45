#pragma once

#include <any>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <typeindex>
#include <vector>

#include "query/processes/processes.hpp"
#include "query/seek/event_names.hpp"
#include "query/sites/stacks.hpp"
#include "query/tree/scopes.hpp"
#include "sql/value.hpp"

namespace memreel::sql {

class Sources;

// The ids of stacks and scopes have their process in the upper half, so that they are unique in a query.
inline constexpr int kProcessShift = 32;

// One trace of a query, with what its columns look up again and again.
class Source {
public:
    Source(Sources& all, size_t process, std::shared_ptr<const store::Trace> trace);

    Sources& all() const { return all_; }
    size_t process() const { return process_; }
    const store::Trace& trace() const { return *trace_; }
    const Catalog& catalog() const { return catalog_; }

    // All times of a query count from the start of its first trace.
    double seconds(Ticks time) const { return trace_->seconds(time + start_); }
    // The inverse, not rounded. It is negative before this trace began.
    long double ticks(long double seconds) const {
        return seconds * trace_->process().ticks_per_second - start_;
    }

    template <class Id>
    Value id(Id local) const {
        return local == Id{} ? Value() : integer(process_ << kProcessShift | index_of(local));
    }
    Value text(StringId id) const { return text_or_null(catalog_[id]); }
    Value text(store::NameId id) { return text_or_null(frames()[id]); }
    // Keeps a text until the next call.
    Value hold(std::string text) { return text_or_null(held_ = std::move(text)); }

    const store::FrameConverter& frames();
    query::SiteNames& names();
    const store::Location& allocation_site(StackId stack);
    bool stack_has(StackId stack, std::string_view pattern);
    const query::ScopesInForce& scopes();
    query::EventNames& event_names() { return event_names_; }
    // A place for the rows of a small table, by their type.
    std::any& kept(std::type_index type) { return kept_[type]; }

private:
    Sources& all_;
    size_t process_;
    std::shared_ptr<const store::Trace> trace_;
    const Catalog& catalog_;
    Ticks start_;

    const store::FrameConverter* frames_ = nullptr;
    std::optional<query::SiteNames> names_;
    std::vector<std::optional<store::Location>> allocation_sites_;           // by stack
    std::map<std::string, std::vector<bool>, std::less<>> matching_stacks_;  // by pattern
    std::optional<query::ScopesInForce> scopes_;
    query::EventNames event_names_;
    std::map<std::type_index, std::any> kept_;
    std::string held_;
};

// The seconds of any time that a command takes.
double seconds_of_time(const store::Trace& trace, std::string_view time);

struct SourceOptions {
    bool children = false;  // the tables cover all that the first trace's process started too
    std::vector<std::string> wrappers;
    query::Progress progress;
};

// The traces of a query, numbered from 0. A process tree may have thousands, so only a few are open at once.
class Sources {
public:
    Sources(const store::Trace& first, SourceOptions options) : first_(first), options_(std::move(options)) {}

    const store::Trace& first() const { return first_; }
    const SourceOptions& options() const { return options_; }
    // The first trace and its descendants, whether or not the tables cover those.
    const query::ProcessFamily& family();

    size_t size() { return options_.children ? family().images.size() : 1; }
    const std::shared_ptr<Source>& operator[](size_t process);

private:
    const store::Trace& first_;
    SourceOptions options_;
    std::optional<query::ProcessFamily> family_;
    std::deque<std::shared_ptr<Source>> open_;
};

}  // namespace memreel::sql
