// Lets SQLite read a Table. To plan a query, SQLite offers conditions, and choose_plan() takes those that an
// index of the trace can use. To run it, SQLite gives their operands to begin_scan(), and then asks for a row
// at a time.

#include "sql/virtual_table.hpp"

#include <sqlite3.h>

#include <algorithm>

#include "sql/conditions.hpp"
#include "sql/sqlite_values.hpp"
#include "sql/tables/tables.hpp"

namespace memreel::sql {
namespace {

// The conditions that were taken, still without their operands.
struct Plan {
    std::vector<Condition> conditions;
    uint64_t used_columns = 0;
};

struct VirtualTable : sqlite3_vtab {
    VirtualTable(const Table& its_table, Sources& its_sources)
        : sqlite3_vtab{}, table(its_table), sources(its_sources) {}

    const Table& table;
    Sources& sources;
    std::vector<Plan> plans;  // SQLite remembers the position of the one that it chooses
};

// Goes through the rows of one trace after another.
struct TableCursor : sqlite3_vtab_cursor {
    VirtualTable& owner() const { return *static_cast<VirtualTable*>(pVtab); }

    void advance() {
        while (!scan || !scan->next()) {
            scan.reset();
            if (!conditions || processes.begin >= processes.end) return;
            source = owner().sources[processes.begin++];
            scan = owner().table.scan(*source, *conditions);
        }
    }

    std::optional<Conditions> conditions;
    Span processes;  // those that are still to come
    std::shared_ptr<Source> source;
    std::unique_ptr<Scan> scan;  // null after the last row
};

TableCursor& cursor_of(sqlite3_vtab_cursor* cursor) { return *static_cast<TableCursor*>(cursor); }

// No exception may pass through SQLite.
int guarded(sqlite3_vtab* table, auto work) noexcept {
    try {
        return work();
    } catch (const std::bad_alloc&) {
        return SQLITE_NOMEM;
    } catch (const std::exception& error) {
        sqlite3_free(table->zErrMsg);
        table->zErrMsg = sqlite3_mprintf("%s", error.what());
        return SQLITE_ERROR;
    }
}

std::optional<Condition::Test> test_of(Index index, int operation) {
    using enum Condition::Test;
    if (index != Index::kNone && operation == SQLITE_INDEX_CONSTRAINT_EQ) return kEqual;
    if (index != Index::kRange) return std::nullopt;
    switch (operation) {
        case SQLITE_INDEX_CONSTRAINT_GT:
        case SQLITE_INDEX_CONSTRAINT_GE: return kAtLeast;
        case SQLITE_INDEX_CONSTRAINT_LT:
        case SQLITE_INDEX_CONSTRAINT_LE: return kAtMost;
        case SQLITE_INDEX_CONSTRAINT_ISNULL: return kIsNull;
        case SQLITE_INDEX_CONSTRAINT_ISNOTNULL: return kIsNotNull;
        default: return std::nullopt;
    }
}

// A guess at the share of the work that a condition leaves.
double selectivity_of(const Condition& condition) {
    if (condition.column->index == Index::kName || condition.column->index == Index::kProcess) return 0.9;
    switch (condition.test) {
        case Condition::Test::kEqual: return condition.column->type == kAddress ? 0.01 : 1e-4;
        case Condition::Test::kIsNull: return 0.01;
        case Condition::Test::kIsNotNull: return 0.99;
        default: return 0.25;
    }
}

int choose_plan(VirtualTable& table, sqlite3_index_info& offer) {
    constexpr const char* kTestNames[] = {"=", ">=", "<=", " IS NULL", " IS NOT NULL"};
    Plan plan{.used_columns = offer.colUsed};
    std::string description;
    double share = 1;
    for (int index = 0; index < offer.nConstraint; ++index) {
        const auto& constraint = offer.aConstraint[index];
        if (constraint.iColumn < 0) continue;
        const Column& column = table.table.columns[static_cast<size_t>(constraint.iColumn)];
        const std::optional<Condition::Test> test = test_of(column.index, constraint.op);
        if (!test) continue;
        const bool is_argument = column.index == Index::kArgument;
        // Its operand comes from a table that this order of the join has not reached.
        if (constraint.usable == 0 && is_argument) return SQLITE_CONSTRAINT;
        if (constraint.usable == 0) continue;
        if (column.index == Index::kName &&
            sqlite3_stricmp(sqlite3_vtab_collation(&offer, index), "BINARY") != 0)
            continue;
        share *= selectivity_of(plan.conditions.emplace_back(Condition{&column, *test}));
        offer.aConstraintUsage[index] = {static_cast<int>(plan.conditions.size()),
                                         static_cast<unsigned char>(is_argument)};
        description +=
            fmt::format("{}{}{}", description.empty() ? "" : ", ", column.name, kTestNames[index_of(*test)]);
    }

    // A row of a large table costs more, and so does starting its scan, which makes it the outer one in a
    // join.
    const double rows = std::max(1.0, share * (table.table.is_large ? 1e8 : 1e3));
    offer.estimatedRows = static_cast<sqlite3_int64>(rows);
    offer.estimatedCost = table.table.is_large ? 20 * rows + 1e6 : rows;
    offer.idxNum = static_cast<int>(table.plans.size());
    offer.idxStr = sqlite3_mprintf("%s", description.c_str());  // for EXPLAIN QUERY PLAN
    offer.needToFreeIdxStr = 1;
    table.plans.push_back(std::move(plan));
    return SQLITE_OK;
}

void begin_scan(TableCursor& cursor, const Plan& plan, std::span<sqlite3_value*> operands) {
    std::vector<Condition> conditions = plan.conditions;
    for (size_t index = 0; index < conditions.size(); ++index) {
        const Value value = value_of(operands[index]);
        auto& operand = conditions[index].operand;
        if (const auto* whole = std::get_if<int64_t>(&value)) operand = static_cast<long double>(*whole);
        if (const auto* real = std::get_if<double>(&value)) operand = static_cast<long double>(*real);
        if (const auto* text = std::get_if<std::string_view>(&value)) operand = std::string(*text);
    }
    cursor.scan.reset();
    cursor.processes =
        cursor.conditions.emplace(cursor.owner().table, plan.used_columns, std::move(conditions)).processes();
    cursor.processes.end = std::min<uint64_t>(cursor.processes.end, cursor.owner().sources.size());
    cursor.advance();
}

int connect_table(sqlite3* database, void* sources, int /*count*/, const char* const* words,
                  sqlite3_vtab** made, char** /*error*/) noexcept {
    try {
        const Table& table = *std::ranges::find(all_tables(), std::string_view(words[2]), &Table::name);
        std::string columns;
        for (const Column& column : table.columns) {
            columns += fmt::format("{}\"{}\" {}", columns.empty() ? "" : ", ", column.name,
                                   column.index == Index::kArgument ? "HIDDEN" : column.type);
        }
        const int status = sqlite3_declare_vtab(database, fmt::format("CREATE TABLE x({})", columns).c_str());
        if (status == SQLITE_OK) *made = new VirtualTable(table, *static_cast<Sources*>(sources));
        return status;
    } catch (const std::exception&) {
        return SQLITE_NOMEM;
    }
}

int disconnect_table(sqlite3_vtab* table) {
    delete static_cast<VirtualTable*>(table);
    return SQLITE_OK;
}

// Without xUpdate, no table can be written.
const sqlite3_module kModule = {
    // If this were the same function as xConnect, the module's own name would be a table too.
    .xCreate = [](sqlite3* database, void* sources, int count, const char* const* words, sqlite3_vtab** made,
                  char** error) { return connect_table(database, sources, count, words, made, error); },
    .xConnect = connect_table,
    .xBestIndex =
        [](sqlite3_vtab* table, sqlite3_index_info* offer) {
            return guarded(table, [&] { return choose_plan(*static_cast<VirtualTable*>(table), *offer); });
        },
    .xDisconnect = disconnect_table,
    .xDestroy = disconnect_table,
    .xOpen =
        [](sqlite3_vtab* table, sqlite3_vtab_cursor** made) {
            return guarded(table, [&] {
                *made = new TableCursor();
                return SQLITE_OK;
            });
        },
    .xClose =
        [](sqlite3_vtab_cursor* cursor) {
            delete &cursor_of(cursor);
            return SQLITE_OK;
        },
    .xFilter =
        [](sqlite3_vtab_cursor* cursor, int plan, const char*, int count, sqlite3_value** operands) {
            return guarded(cursor->pVtab, [&] {
                begin_scan(cursor_of(cursor), cursor_of(cursor).owner().plans[static_cast<size_t>(plan)],
                           {operands, static_cast<size_t>(count)});
                return SQLITE_OK;
            });
        },
    .xNext =
        [](sqlite3_vtab_cursor* cursor) {
            return guarded(cursor->pVtab, [&] {
                cursor_of(cursor).advance();
                return SQLITE_OK;
            });
        },
    .xEof = [](sqlite3_vtab_cursor* cursor) { return cursor_of(cursor).scan ? 0 : 1; },
    .xColumn =
        [](sqlite3_vtab_cursor* cursor, sqlite3_context* context, int column) {
            return guarded(cursor->pVtab, [&] {
                set_result(context, cursor_of(cursor).scan->get(static_cast<size_t>(column)));
                return SQLITE_OK;
            });
        },
    .xRowid =
        [](sqlite3_vtab_cursor* cursor, sqlite3_int64* id) {
            // One to one for any key that a trace can have, as long as there are under 2^16 processes.
            constexpr int kKeyBits = 48;
            const uint64_t key =
                (cursor_of(cursor).source->process() << kKeyBits) + cursor_of(cursor).scan->key();
            *id = static_cast<sqlite3_int64>(key);
            return SQLITE_OK;
        },
};

}  // namespace

void create_tables(sqlite3* database, Sources& sources) {
    expect_ok(database, sqlite3_create_module(database, "trace", &kModule, &sources));
    for (const Table& table : all_tables()) {
        const std::string statement = fmt::format("CREATE VIRTUAL TABLE {} USING trace", table.name);
        expect_ok(database, sqlite3_exec(database, statement.c_str(), nullptr, nullptr, nullptr));
    }
}

}  // namespace memreel::sql
