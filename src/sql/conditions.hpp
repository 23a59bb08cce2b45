#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "query/seek/live_blocks.hpp"
#include "sql/table.hpp"

namespace memreel::sql {

struct Condition {
    // A strict comparison is taken as the other, which can only give more rows.
    enum class Test : uint8_t { kEqual, kAtLeast, kAtMost, kIsNull, kIsNotNull };

    const Column* column = nullptr;
    Test test{};
    // A long double holds every integer and every real of SQLite.
    std::variant<Null, long double, std::string> operand;
};

// What all conditions on a column of numbers leave.
struct Bounds {
    long double least = -std::numeric_limits<long double>::infinity();
    long double most = std::numeric_limits<long double>::infinity();
    bool is_null = false;
    bool is_not_null = false;
};

// Rows of a trace, or processes, from `begin` up to `end`.
struct Span {
    uint64_t begin = 0;
    uint64_t end = UINT64_MAX;
};

// What a query asks of one scan of a table. All of its conditions hold together.
class Conditions {
public:
    // `used` has a bit for each column that the query reads.
    Conditions(const Table& table, uint64_t used, std::vector<Condition> conditions)
        : table_(table), used_(used), conditions_(std::move(conditions)) {}

    const std::vector<Condition>& all() const { return conditions_; }
    bool uses_any(std::initializer_list<std::string_view> columns) const;
    Bounds bounds(std::string_view column) const;
    // A text that the column must equal.
    std::optional<std::string> text(std::string_view column) const;
    // The number within its trace of the stack or scope that a column of ids must equal.
    std::optional<size_t> local_id(std::string_view column) const;

    // These three cover at least what the conditions allow. The first is for a column of seconds.
    Span rows_between(const Source& source, std::string_view column) const;
    // What a block must touch, going by `address` and `end_address`.
    Range addresses() const;
    Span processes() const;

private:
    const Table& table_;
    uint64_t used_;
    std::vector<Condition> conditions_;
};

// Rounds down, and stops at both ends of the type.
uint64_t saturated(long double number);

}  // namespace memreel::sql
