#include "cli/text/sql_text.hpp"

#include <algorithm>
#include <cmath>

#include "base/csv.hpp"
#include "base/format.hpp"
#include "cli/text/print_json.hpp"
#include "sql/functions.hpp"
#include "sql/tables/tables.hpp"

namespace memreel::cli {
namespace {

// A table's columns are as wide as these first rows need. Later rows are not kept.
constexpr size_t kRowsMeasured = 1000;
// A longer text is printed whole, and pushes the rest of its row aside.
constexpr size_t kMaxCellWidth = 80;

struct TableCell {
    std::string text;
    bool is_number = false;
};

TableCell table_cell(const sql::Value& value, std::string_view type) {
    if (const auto* text = std::get_if<std::string_view>(&value)) return {printable(*text)};
    if (const auto* whole = std::get_if<int64_t>(&value))
        return {
            type == sql::kAddress ? format_address(static_cast<uint64_t>(*whole)) : std::to_string(*whole),
            true};
    const auto* real = std::get_if<double>(&value);
    if (real == nullptr) return {"NULL"};
    // Times are recorded in microseconds, so six places show them exactly and line up their points.
    const bool suits_six_places = std::abs(*real) < 1e15 && (*real == 0 || std::abs(*real) >= 5e-7);
    return {suits_six_places ? fmt::format("{:.6f}", *real) : fmt::format("{}", *real), true};
}

void print_as_table(sql::Statement& statement, const std::function<void()>& before_output) {
    using Cells = std::vector<TableCell>;
    const std::vector<sql::Statement::ResultColumn>& columns = statement.columns();
    const auto read_row = [&] {
        Cells cells;
        for (size_t index = 0; index < columns.size(); ++index)
            cells.push_back(table_cell(statement[index], columns[index].type));
        return cells;
    };
    std::vector<Cells> first_rows(1);
    for (const sql::Statement::ResultColumn& column : columns)
        first_rows.front().push_back({printable(column.name)});
    while (first_rows.size() <= kRowsMeasured && statement.next()) first_rows.push_back(read_row());

    std::vector<size_t> widths(columns.size());
    std::vector<bool> has_numbers(columns.size());
    for (const Cells& cells : first_rows) {
        for (size_t index = 0; index < cells.size(); ++index) {
            widths[index] = std::max(widths[index], std::min(width_of(cells[index].text), kMaxCellWidth));
            if (cells[index].is_number) has_numbers[index] = true;
        }
    }
    const auto line_of = [&](const Cells& cells) {
        std::string line;
        for (size_t index = 0; index < cells.size(); ++index) {
            const size_t gap = widths[index] - std::min(widths[index], width_of(cells[index].text));
            line.append(has_numbers[index] ? gap : 0, ' ').append(cells[index].text);
            if (index + 1 < cells.size()) line.append(has_numbers[index] ? 2 : gap + 2, ' ');
        }
        return line;
    };
    before_output();
    print("{}\n", styled(Style::kBold, line_of(first_rows.front())));
    for (const Cells& cells : std::span(first_rows).subspan(1)) print("{}\n", line_of(cells));
    while (first_rows.size() > kRowsMeasured && statement.next()) print("{}\n", line_of(read_row()));
    if (first_rows.size() == 1) warn("no rows");
}

Json json_of_cell(const sql::Value& value) {
    if (const auto* text = std::get_if<std::string_view>(&value)) return *text;
    if (const auto* whole = std::get_if<int64_t>(&value)) return *whole;
    const auto* real = std::get_if<double>(&value);
    return real != nullptr ? Json(*real) : Json();
}

// After an Error the array stays open, so that no reader takes a part for the whole.
void print_as_array(sql::Statement& statement, bool has_row) {
    if (!has_row) return write_stdout("[]\n");
    for (const char* before = "[\n  "; has_row; has_row = statement.next(), before = ",\n  ") {
        Json row = Json::object();
        for (size_t index = 0; index < statement.columns().size(); ++index)
            row.add(statement.columns()[index].name, json_of_cell(statement[index]));
        write_stdout(before);
        write_stdout(row.text());
    }
    write_stdout("\n]\n");
}

std::string csv_of_cell(const sql::Value& value) {
    if (const auto* text = std::get_if<std::string_view>(&value))
        return csv_field(*text, CsvQuotes::kIfNeeded);
    if (const auto* whole = std::get_if<int64_t>(&value)) return std::to_string(*whole);
    const auto* real = std::get_if<double>(&value);
    return real != nullptr && std::isfinite(*real) ? fmt::format("{}", *real) : "";
}

void print_csv_line(size_t cells, auto cell) {
    std::string line;
    for (size_t index = 0; index < cells; ++index) line.append(index == 0 ? "" : ",").append(cell(index));
    // Readers skip an empty line, which a single null would make.
    write_stdout(line.empty() ? "\"\"\n" : line + "\n");
}

void print_as_csv(sql::Statement& statement, bool has_row) {
    const size_t cells = statement.columns().size();
    print_csv_line(cells, [&](size_t index) {
        return csv_field(statement.columns()[index].name, CsvQuotes::kIfNeeded);
    });
    for (; has_row; has_row = statement.next())
        print_csv_line(cells, [&](size_t index) { return csv_of_cell(statement[index]); });
}

std::string_view plain_type(const sql::Column& column) {
    return column.type.substr(0, column.type.find(' '));
}

void print_schema_as_text() {
    const sql::Table* previous = nullptr;
    for (const sql::Table& table : sql::all_tables()) {
        print("{}: {}\n", styled(Style::kBold, table.name), table.help);
        if (previous != nullptr && std::ranges::equal(previous->columns, table.columns, {},
                                                      &sql::Column::name, &sql::Column::name)) {
            print("  The columns of {}\n\n", previous->name);
            continue;
        }
        for (const sql::Column& column : table.columns)
            print("  {} {:<19} {:<7}  {}\n", column.index == sql::Index::kNone ? ' ' : '*', column.name,
                  plain_type(column), column.help);
        print("\n");
        previous = &table;
    }
    print("{}\n", styled(Style::kBold, "Functions, besides SQLite's own"));
    for (const sql::Function& function : sql::all_functions())
        print("  {:<29}  {}\n", fmt::format("{}({})", function.name, function.parameters), function.help);
    print("\nA condition on a column with a * limits how much of the trace is read.\n");
}

}  // namespace

void print_rows(sql::Statement& statement, RowFormat format, const std::function<void()>& before_output) {
    if (format == RowFormat::kTable) return print_as_table(statement, before_output);
    const bool has_row = statement.next();
    before_output();
    format == RowFormat::kJson ? print_as_array(statement, has_row) : print_as_csv(statement, has_row);
}

void print_schema(RowFormat format) {
    if (format == RowFormat::kTable) return print_schema_as_text();
    Json all = Json::array();
    if (format == RowFormat::kCsv) print("table,column,type,indexed,help\n");
    for (const sql::Table& table : sql::all_tables()) {
        for (const sql::Column& column : table.columns) {
            const bool is_indexed = column.index != sql::Index::kNone;
            all.push(Json::object({{"table", table.name},
                                   {"column", column.name},
                                   {"type", plain_type(column)},
                                   {"indexed", is_indexed},
                                   {"help", column.help}}));
            if (format == RowFormat::kCsv)
                print("{},{},{},{},{}\n", table.name, column.name, plain_type(column), is_indexed,
                      csv_field(column.help, CsvQuotes::kIfNeeded));
        }
    }
    if (format == RowFormat::kJson) print_json(all);
}

}  // namespace memreel::cli
