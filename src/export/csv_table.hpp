#pragma once

#include <fmt/format.h>

#include "export/gzip_writer.hpp"

namespace memreel::exports {

// A gzipped CSV file with a header, which appears on commit().
class CsvTable {
public:
    // The user's. It is quoted, and stays on one line and text in a spreadsheet.
    struct Text {
        std::string_view text;
    };

    // Makes the folder too.
    CsvTable(const std::string& folder, std::string_view name, std::string_view header);

    template <class... Cells>
    void add(const Cells&... cells) {
        line_.clear();
        (append(cells), ...);
        line_.back() = '\n';
        gzip_.write(line_);
    }
    void commit();

private:
    void append(const Text& cell);
    template <class Cell>
    void append(const Cell& cell) {
        fmt::format_to(std::back_inserter(line_), "{},", cell);
    }

    OutputFile file_;
    GzipWriter gzip_{file_};
    std::string line_;
};

}  // namespace memreel::exports
