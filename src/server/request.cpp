#include "server/request.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "server/describe.hpp"

namespace memreel::server {

std::string Request::text(std::string_view name, std::optional<std::string_view> otherwise) const {
    if (const auto found = http_.query.find(name); found != http_.query.end()) return found->second;
    if (!otherwise) throw Error("{}: this parameter is missing", name);
    return std::string(*otherwise);
}

std::optional<std::string> Request::optional_text(std::string_view name) const {
    return has(name) ? std::optional(text(name)) : std::nullopt;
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
    return trace().process().untagged(value);
}

const std::shared_ptr<const query::IndexedTrace>& Request::shared_trace() const {
    if (trace_) return trace_;
    auto opened = workspace_.traces.open(text("trace", workspace_.traces.main_name()));
    if (has("run") && text("run") != run_of(*opened))
        throw Refusal(Status::kConflict, "the trace has been recorded again");
    return trace_ = std::move(opened);
}

const std::shared_ptr<const query::IndexedTrace>& Request::baseline() const {
    if (!baseline_ && workspace_.baseline)
        baseline_ = workspace_.baseline->open(workspace_.baseline->main_name());
    return baseline_;
}

query::BlockCriteria Request::criteria() const {
    return {texts("thread"), optional_text("min_block_size"), optional_text("max_block_size"),
            optional_text("min_lifetime"), optional_text("max_lifetime")};
}

query::TimeSpan Request::span() const {
    constexpr uint64_t kMaxColumns = 2048;
    return {optional_text("from"), optional_text("to"), number("columns", 1, kMaxColumns, 500)};
}

}  // namespace memreel::server
