#include "sql/conditions.hpp"

#include <algorithm>
#include <cmath>

namespace memreel::sql {

uint64_t saturated(long double number) {
    return number <= 0                                      ? 0
           : number >= static_cast<long double>(UINT64_MAX) ? UINT64_MAX
                                                            : static_cast<uint64_t>(number);
}

bool Conditions::uses_any(std::initializer_list<std::string_view> columns) const {
    return std::ranges::any_of(columns, [&](std::string_view name) {
        return (used_ >> (std::ranges::find(table_.columns, name, &Column::name) - table_.columns.begin()) &
                1) != 0;
    });
}

Bounds Conditions::bounds(std::string_view column) const {
    using enum Condition::Test;
    Bounds bounds;
    for (const Condition& condition : conditions_) {
        if (condition.column->name != column) continue;
        (condition.test == kIsNull ? bounds.is_null : bounds.is_not_null) = true;
        // How a text compares with a number is left to SQLite.
        const long double* number = std::get_if<long double>(&condition.operand);
        if (number == nullptr) continue;
        if (condition.test == kEqual || condition.test == kAtLeast)
            bounds.least = std::max(bounds.least, *number);
        if (condition.test == kEqual || condition.test == kAtMost)
            bounds.most = std::min(bounds.most, *number);
    }
    return bounds;
}

std::optional<std::string> Conditions::text(std::string_view column) const {
    for (const Condition& condition : conditions_) {
        const std::string* text = std::get_if<std::string>(&condition.operand);
        if (condition.column->name == column && text != nullptr) return *text;
    }
    return std::nullopt;
}

std::optional<size_t> Conditions::local_id(std::string_view column) const {
    const Bounds id = bounds(column);
    return std::isinf(id.least) ? std::nullopt
                                : std::optional<size_t>(static_cast<uint32_t>(saturated(id.least)));
}

// Seconds are rounded, so a tick is added on either side.
Span Conditions::rows_between(const Source& source, std::string_view column) const {
    const Bounds seconds = bounds(column);
    Span rows;
    if (const long double before = source.ticks(seconds.least) - 1; before > 0)
        rows.begin = query::at_time(source.trace(), saturated(before)).step;
    if (const long double last = source.ticks(seconds.most) + 1; !std::isinf(last))
        rows.end = query::at_time(source.trace(), saturated(last)).step;
    return rows;
}

Range Conditions::addresses() const {
    const Bounds first = bounds("address");
    // An `end_address` that is only at least some number belongs to a block that touches the byte before it.
    const long double least = std::max(first.least, bounds("end_address").least - 1);
    // The highest addresses are negative in SQL, so an upper bound alone would let them pass.
    if (least < 0) return query::kAllAddresses;
    return {saturated(least), saturated(first.most + 1)};
}

Span Conditions::processes() const {
    // Nothing compares with null. A join on a column that is null would otherwise scan all for nothing.
    const auto is_never_true = [](const Condition& condition) {
        return condition.test < Condition::Test::kIsNull && std::holds_alternative<Null>(condition.operand);
    };
    if (std::ranges::any_of(conditions_, is_never_true)) return {0, 0};
    for (const Condition& condition : conditions_) {
        const long double* number = std::get_if<long double>(&condition.operand);
        const Index index = condition.column->index;
        if (number == nullptr || (index != Index::kId && index != Index::kProcess)) continue;
        const uint64_t process = saturated(*number) >> (index == Index::kId ? kProcessShift : 0);
        return {process, process + 1};
    }
    return {};
}

}  // namespace memreel::sql
