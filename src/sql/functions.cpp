#include "sql/functions.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "names/short_name.hpp"
#include "sql/conditions.hpp"
#include "sql/sqlite_values.hpp"

namespace memreel::sql {
namespace {

constexpr size_t kMaxArguments = 2;

std::string_view text_argument(const Value& value, std::string_view usage) {
    if (const auto* text = std::get_if<std::string_view>(&value)) return *text;
    throw Error("{}", usage);
}

// A block without a stack has no frame, so that `NOT stack_has(...)` keeps it.
Value call_stack_has(Sources& sources, std::span<const Value> arguments, std::string& /*text*/) {
    constexpr std::string_view kUsage =
        "stack_has takes a stack's id and a pattern, as in stack_has(stack_id, 'decode')";
    if (std::holds_alternative<Null>(arguments[1])) return {};
    const std::string_view pattern = text_argument(arguments[1], kUsage);
    if (std::holds_alternative<Null>(arguments[0])) return integer(0);
    const int64_t* id = std::get_if<int64_t>(arguments.data());
    if (id == nullptr) throw Error("{}", kUsage);
    const uint64_t process = static_cast<uint64_t>(*id) >> kProcessShift;
    return integer(
        process < sources.size() && sources[process]->stack_has(static_cast<StackId>(*id), pattern) ? 1 : 0);
}

Value call_time_of(Sources& sources, std::span<const Value> arguments, std::string& /*text*/) {
    return seconds_of_time(sources.first(),
                           text_argument(arguments[0], "time_of takes a text, as in time_of('mark:loaded')"));
}

Value call_short_name(Sources& /*sources*/, std::span<const Value> arguments, std::string& text) {
    const auto* function = std::get_if<std::string_view>(arguments.data());
    return function == nullptr ? arguments[0] : Value(text = names::short_name(*function));
}

Value call_format_bytes(Sources& /*sources*/, std::span<const Value> arguments, std::string& text) {
    long double bytes = 0;
    if (const auto* whole = std::get_if<int64_t>(arguments.data())) {
        bytes = static_cast<long double>(*whole);
    } else if (const auto* real = std::get_if<double>(arguments.data())) {
        bytes = *real;
    } else {
        return {};
    }
    return text = (bytes < 0 ? "-" : "") + format_bytes(saturated(bytes < 0 ? -bytes : bytes));
}

constexpr Function kFunctions[] = {
    {"stack_has", "stack_id, pattern",
     "1 if any frame matches, as with --focus; also takes file:FILE and module:MODULE", call_stack_has},
    {"time_of", "time", "The seconds of a time such as 'peak', 'mark:loaded' or 'end-30s'", call_time_of},
    {"short_name", "function", "A function's name without its parameters and template arguments",
     call_short_name},
    {"format_bytes", "bytes", "Such as 1.50 MiB", call_format_bytes},
};

struct BoundFunction {
    const Function& function;
    Sources& sources;
    std::string text;
};

void call_function(sqlite3_context* context, int count, sqlite3_value** values) noexcept {
    BoundFunction& bound = *static_cast<BoundFunction*>(sqlite3_user_data(context));
    std::array<Value, kMaxArguments> arguments;
    std::transform(values, values + count, arguments.begin(), value_of);
    try {
        set_result(context, bound.function.call(bound.sources, arguments, bound.text));
    } catch (const std::exception& error) {
        sqlite3_result_error(context, error.what(), -1);
    }
}

}  // namespace

std::span<const Function> all_functions() { return kFunctions; }

void create_functions(sqlite3* database, Sources& sources) {
    for (const Function& function : kFunctions) {
        const auto count = static_cast<int>(std::ranges::count(function.parameters, ',') + 1);
        // SQLite calls a deterministic function of constants once, and can then pass its result to an index.
        expect_ok(database,
                  sqlite3_create_function_v2(
                      database, std::string(function.name).c_str(), count, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                      new BoundFunction{function, sources}, call_function, nullptr, nullptr,
                      [](void* bound) { delete static_cast<BoundFunction*>(bound); }));
    }
}

}  // namespace memreel::sql
