#pragma once

// Each table is described as data, from which come its declaration to SQLite and the schema that users read.
// Nothing here knows SQLite: sql/virtual_table.cpp is the bridge.

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "sql/source.hpp"

namespace memreel::sql {

class Conditions;

// Which conditions on a column are passed on to its table's scan.
enum class Index : uint8_t {
    kNone,
    kName,      // =
    kRange,     // =, <, <=, >, >=, IS NULL and IS NOT NULL
    kId,        // =, on an id that has its process in it
    kProcess,   // =
    kArgument,  // =, on a hidden column that has no value, but says what to scan
};

struct Column {
    std::string_view name;
    std::string_view type;
    std::string_view help;
    Index index = Index::kNone;
};

// Goes through the rows that one trace has in a table.
class Scan {
public:
    Scan() = default;
    Scan(const Scan&) = delete;
    Scan& operator=(const Scan&) = delete;
    virtual ~Scan() = default;

    // Moves to the first row, or to the next. False if there is none.
    virtual bool next() = 0;
    virtual Value get(size_t column) = 0;
    // Tells the row from all others of its trace, whatever the conditions. SQLite may answer `a OR b` with
    // two scans, and then drops the repeats by this.
    virtual uint64_t key() const = 0;
};

struct Table {
    std::string_view name;
    std::string_view help;
    std::vector<Column> columns;
    bool is_large = false;  // it grows with the events
    // A scan may give more rows than the conditions allow, since SQLite tests them again.
    std::function<std::unique_ptr<Scan>(Source&, const Conditions&)> scan;
};

// A column, and how to get it from a table's own type of row.
template <class Item>
struct Field {
    Column column;
    Value (*get)(Source&, const Item&);
};

// Returns the next rows, which are valid until the next call. It is empty after the last.
template <class Item>
using Batches = std::function<std::span<const Item>()>;

template <class Item>
struct TableDefinition {
    std::string_view name;
    std::string_view help;
    bool is_large = false;
    std::function<Batches<Item>(Source&, const Conditions&)> open;
    uint64_t (*key)(const Item&) = nullptr;  // without it, every scan must give all rows in the same order
    std::vector<Field<Item>> fields;
};

template <class Item>
class BatchScan final : public Scan {
public:
    BatchScan(const TableDefinition<Item>& table, Source& source, Batches<Item> batches)
        : table_(table), source_(source), batches_(std::move(batches)) {}

    bool next() override {
        ++count_;
        rest_ = rest_.size() > 1 ? rest_.subspan(1) : batches_();
        return !rest_.empty();
    }
    Value get(size_t column) override { return table_.fields[column].get(source_, rest_.front()); }
    uint64_t key() const override { return table_.key != nullptr ? table_.key(rest_.front()) : count_; }

private:
    const TableDefinition<Item>& table_;
    Source& source_;
    Batches<Item> batches_;
    std::span<const Item> rest_;
    uint64_t count_ = 0;
};

// Adds the column `process`, unless the definition has one.
template <class Item>
Table make_table(TableDefinition<Item> definition) {
    if (definition.fields.front().column.name != "process") {
        definition.fields.push_back(
            {{"process", kInteger, "Its row in processes; without --children always 0", Index::kProcess},
             [](Source& source, const Item&) { return integer(source.process()); }});
    }
    Table table{definition.name, definition.help, {}, definition.is_large};
    for (const Field<Item>& field : definition.fields) table.columns.push_back(field.column);
    table.scan = [kept = std::make_shared<const TableDefinition<Item>>(std::move(definition))](
                     Source& source, const Conditions& conditions) -> std::unique_ptr<Scan> {
        return std::make_unique<BatchScan<Item>>(*kept, source, kept->open(source, conditions));
    };
    return table;
}

}  // namespace memreel::sql
