#pragma once

// What the files that call SQLite share.

#include <sqlite3.h>

#include "base/error.hpp"
#include "sql/value.hpp"

namespace memreel::sql {

inline void expect_ok(sqlite3* database, int status) {
    if (status != SQLITE_OK) throw Error("cannot set up SQLite: {}", sqlite3_errmsg(database));
}

// A blob is taken as text.
inline Value value_of(sqlite3_value* value) {
    switch (sqlite3_value_type(value)) {
        case SQLITE_NULL: return {};
        case SQLITE_INTEGER: return static_cast<int64_t>(sqlite3_value_int64(value));
        case SQLITE_FLOAT: return sqlite3_value_double(value);
        default: {
            const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
            return std::string_view(text, static_cast<size_t>(sqlite3_value_bytes(value)));
        }
    }
}

inline void set_result(sqlite3_context* context, const Value& value) {
    if (const auto* whole = std::get_if<int64_t>(&value)) return sqlite3_result_int64(context, *whole);
    if (const auto* real = std::get_if<double>(&value)) return sqlite3_result_double(context, *real);
    if (const auto* text = std::get_if<std::string_view>(&value))
        return sqlite3_result_text64(context, text->data(), text->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
    sqlite3_result_null(context);
}

}  // namespace memreel::sql
