#include "server/request.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

namespace memreel::server {

std::string Request::text(std::string_view name, std::optional<std::string_view> otherwise) const {
    if (const auto found = http_.query.find(name); found != http_.query.end()) return found->second;
    if (!otherwise) throw Error("{}: this parameter is missing", name);
    return std::string(*otherwise);
}

std::vector<std::string> Request::texts(std::string_view name) const {
    std::vector<std::string> values;
    for (auto [at, end] = http_.query.equal_range(name); at != end; ++at) values.push_back(at->second);
    return values;
}

std::string Request::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
    std::string value = text(name, *choices.begin());
    if (std::ranges::find(choices, value) == choices.end()) {
        throw Error("{}: '{}' is none of {}", name, value, fmt::join(choices, ", "));
    }
    return value;
}

uint64_t Request::number(std::string_view name, uint64_t least, uint64_t most,
                         std::optional<uint64_t> otherwise) const {
    if (otherwise && !has(name)) return *otherwise;
    uint64_t value = 0;
    if (!absl::SimpleAtoi(text(name), &value) || value < least || value > most) {
        throw Error("{}: '{}' is not a whole number from {} to {}", name, text(name), least, most);
    }
    return value;
}

uint64_t Request::address(std::string_view name) const {
    uint64_t value = 0;
    if (!absl::SimpleHexAtoi(text(name), &value)) {
        throw Error("{}: '{}' is not an address; write it in hex, such as 0x7f3a2c001040", name, text(name));
    }
    return value;
}

const OpenTrace& Request::trace() const {
    if (!trace_) trace_ = workspace_.traces.open(text("trace", workspace_.traces.main_name()));
    return *trace_;
}

query::HeapSelection Request::heaps() const {
    const store::Trace& of = trace();
    return parsed("heap", [&] { return query::HeapSelection(of, text("heap", "")); });
}

query::HeapSelection Request::owner() const {
    if (!has("owner")) return heaps();
    const store::Trace& of = trace();
    return parsed("owner", [&] { return query::HeapSelection(of, text("owner", "")); });
}

query::Moment Request::moment(std::string_view name, std::string_view otherwise) const {
    const query::HeapSelection selection = heaps();
    return parsed(name, [&] { return query::resolve_time(trace(), text(name, otherwise), selection); });
}

query::TimeColumns Request::columns() const {
    constexpr uint64_t kMaxColumns = 2048;
    const store::Trace& of = trace();
    const auto ticks = [&](std::string_view name, Ticks otherwise) {
        return has(name) ? std::min(of.duration(),
                                    parsed(name, [&] { return query::resolve_duration(of, text(name)); }))
                         : otherwise;
    };
    query::TimeColumns columns{ticks("from", 0), ticks("to", of.duration()),
                               number("columns", 1, kMaxColumns, 500)};
    if (columns.begin > columns.end) throw Error("from: it is later than `to`");
    // No column is narrower than a tick.
    columns.count = std::min<uint64_t>(columns.count - 1, columns.end - columns.begin) + 1;
    return columns;
}

}  // namespace memreel::server
