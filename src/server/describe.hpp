// The JSON that several routes share. Texts and lists are cut, so that no trace can make an answer large.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "query/address/address_history.hpp"
#include "query/graph/snapshot_choice.hpp"
#include "query/seek/moment.hpp"
#include "query/sites/stacks.hpp"
#include "query/timeline/timeline.hpp"

namespace memreel::server {

// An answer is at most a megabyte. This is what its lists may take together.
inline constexpr size_t kMaxListBytes = 800'000;

// An array that takes values until its text has `max_bytes`.
class BoundedList {
public:
    explicit BoundedList(size_t max_bytes) : max_bytes_(max_bytes) {}

    // False once a value has been left out.
    bool add(const Json& value);

    size_t size() const { return size_; }
    const Json& values() const { return values_; }

private:
    size_t max_bytes_;
    size_t size_ = 0;
    bool full_ = false;
    Json values_ = Json::array();
};

// The page `number` of a list, counted from 0.
template <class Item>
std::span<const Item> page_of(const std::vector<Item>& items, size_t number, size_t page_size) {
    const size_t first = std::min(items.size(), number * page_size);
    return std::span(items).subspan(first, std::min(page_size, items.size() - first));
}

// At most `max_bytes` of the text, and an ellipsis if it was longer.
std::string clipped(std::string_view text, size_t max_bytes = 300);
// A function's short name.
std::string brief(std::string_view function);

// `allocation site ← caller`. The caller is there because the site may be the one function of a program's
// own allocator, which alone would say nothing.
std::string site_text(const store::Trace& trace, std::span<const store::Location> callers);
inline constexpr size_t kSiteCallers = 2;

// `parser.cpp:120`, or empty if the location has no file.
std::string place_text(const store::Trace& trace, const store::Location& location);
// The short and the whole name of a function.
Json function_json(const store::Trace& trace, store::NameId function);
// An object with `from` and `to`, in seconds.
Json span_json(const store::Trace& trace, const query::TimeColumns& columns);
// Which snapshot an answer is of, and what it may lack.
Json chosen_json(const query::ChosenSnapshot& chosen);
// A Site of web/src/model/api.ts, for the allocation site of a stack.
Json site_json(const store::Trace& trace, query::SiteNames& names, StackId stack);
// The same for the stacks of one list. Those that would read alike go on to the call that tells them apart.
std::vector<Json> sites_json(const store::Trace& trace, query::SiteNames& names,
                             std::span<const StackId> stacks);
// A BlockLifetime of the same file.
Json lifetime_json(const store::Trace& trace, query::SiteNames& names, const query::BlockLifetime& lifetime);
// Whole sentences, as many as are worth sending.
Json sentences_json(std::span<const std::string> sentences);

// Tells a trace from an earlier one of the same name.
std::string run_of(const store::Trace& trace);

// As a string, since JavaScript's numbers have only 53 bits.
Json address_json(uint64_t address);
// The next three give an Instant, a Stack and a Summary of web/src/model/api.ts.
Json moment_json(const store::Trace& trace, const query::Moment& moment);
Json stack_json(const store::Trace& trace, query::SiteNames& sites, StackId stack, size_t max_bytes);
Json summary_json(const store::Trace& trace);

}  // namespace memreel::server
