#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sql/source.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace memreel::sql {

// One SELECT on the tables of some traces. Its rows are computed as they are asked for. It can neither write
// nor open any file, apart from the nameless ones in which SQLite sorts.
class Statement {
public:
    struct ResultColumn {
        std::string name;  // unique among them
        std::string type;  // as the table declares it; empty for an expression
    };

    // A mistake in `text` is an Error, and so is any other kind of statement.
    Statement(Sources& sources, const std::string& text);

    const std::vector<ResultColumn>& columns() const { return columns_; }
    // Moves to the first row, or to the next. False if there is none.
    bool next();
    // A blob is given in hexadecimal.
    Value operator[](size_t column);

private:
    void prepare(const std::string& text);
    [[noreturn]] void fail() const;

    std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
    std::vector<ResultColumn> columns_;
    std::string hexadecimal_;
};

}  // namespace memreel::sql
