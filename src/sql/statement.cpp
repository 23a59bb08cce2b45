#include "sql/statement.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include <set>

#include "query/sites/nearest_names.hpp"
#include "sql/functions.hpp"
#include "sql/sqlite_values.hpp"
#include "sql/tables/tables.hpp"
#include "sql/virtual_table.hpp"

namespace memreel::sql {
namespace {

constexpr std::string_view kOnlySelect =
    "a query can only read: it must be one SELECT, and cannot write, attach or set anything";

int allow_only_reading(void* /*data*/, int action, const char* /*first*/, const char* /*second*/,
                       const char* /*database*/, const char* /*view*/) {
    const bool reads = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION ||
                       action == SQLITE_RECURSIVE;
    return reads ? SQLITE_OK : SQLITE_DENY;
}

void lock_down(sqlite3* database) {
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    // Some builds of SQLite turn these on, and either would let a query run native code.
    for (const int feature : {SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER})
        expect_ok(database, sqlite3_db_config(database, feature, 0, nullptr));
    expect_ok(database, sqlite3_set_authorizer(database, allow_only_reading, nullptr));
}

// What to add to SQLite's `no such column: sise` and its like.
std::string hint_for(absl::string_view message) {
    if (!absl::ConsumePrefix(&message, "no such ")) return "";
    const std::string mistyped(message.substr(message.find_last_of(" .") + 1));
    query::NearestNames nearest(mistyped, 1);
    for (const Table& table : all_tables()) {
        if (absl::StartsWith(message, "table")) nearest.offer(table.name);
        for (const Column& column : table.columns) {
            if (absl::StartsWith(message, "column")) nearest.offer(column.name);
        }
    }
    for (const Function& function : all_functions()) {
        if (absl::StartsWith(message, "function")) nearest.offer(function.name);
    }
    const std::string likely = nearest.likely();
    return (likely.empty() || likely == mistyped ? "." : fmt::format("; did you mean '{}'?", likely)) +
           " Without a query, `memreel sql FILE` lists what there is";
}

}  // namespace

Statement::Statement(Sources& sources, const std::string& text)
    : database_(nullptr, sqlite3_close), statement_(nullptr, sqlite3_finalize) {
    sqlite3* database = nullptr;
    const int status =
        sqlite3_open_v2(":memory:", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(database);
    expect_ok(database, status);
    create_tables(database, sources);
    create_functions(database, sources);
    lock_down(database);
    prepare(text);

    std::set<std::string> names;
    for (int index = 0; index < sqlite3_column_count(statement_.get()); ++index) {
        const std::string own_name = sqlite3_column_name(statement_.get(), index);
        std::string name = own_name;
        for (int number = 1; !names.insert(name).second; ++number)
            name = fmt::format("{}:{}", own_name, number);
        const char* type = sqlite3_column_decltype(statement_.get(), index);
        columns_.push_back({name, type != nullptr ? type : ""});
    }
}

void Statement::prepare(const std::string& text) {
    if (text.find('\0') != std::string::npos) throw Error("the query is not plain text; save it as UTF-8");
    // What has only spaces and comments before its semicolon makes no statement.
    for (const char* rest = text.c_str(); *rest != '\0';) {
        sqlite3_stmt* made = nullptr;
        if (sqlite3_prepare_v2(database_.get(), rest, -1, &made, &rest) != SQLITE_OK) fail();
        if (made == nullptr) continue;
        const bool is_second = statement_ != nullptr;
        statement_.reset(made);
        if (is_second) throw Error("the query has more than one statement; give one at a time");
    }
    if (!statement_) throw Error("the query is empty; leave it out to see the tables");
    if (sqlite3_stmt_readonly(statement_.get()) == 0 || sqlite3_column_count(statement_.get()) == 0)
        throw Error("{}", kOnlySelect);
    if (sqlite3_bind_parameter_count(statement_.get()) != 0)
        throw Error(
            "the query has a parameter such as ? or :name, which nothing fills in; write the value in its "
            "place");
}

bool Statement::next() {
    const int status = sqlite3_step(statement_.get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) fail();
    return status == SQLITE_ROW;
}

Value Statement::operator[](size_t column) {
    // Reading it is safe, as no other thread uses the database.
    sqlite3_value* value = sqlite3_column_value(statement_.get(), static_cast<int>(column));
    if (sqlite3_value_type(value) != SQLITE_BLOB) return value_of(value);
    const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
    return hexadecimal_ = absl::BytesToHexString({bytes, static_cast<size_t>(sqlite3_value_bytes(value))});
}

void Statement::fail() const {
    const std::string message = sqlite3_errmsg(database_.get());
    if (sqlite3_errcode(database_.get()) == SQLITE_AUTH || message.ends_with("may not be modified"))
        throw Error("{}", kOnlySelect);
    throw Error("in the query: {}{}", message, hint_for(message));
}

}  // namespace memreel::sql
