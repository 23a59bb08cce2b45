#pragma once

#include "export/formats.hpp"

namespace memreel::exports {

struct TableOptions {
    std::string folder;
    std::string host;
    std::optional<std::string> build;  // by default the program's build id
    uint64_t points = 10;              // evenly spaced instants, besides the named ones
    bool has_at = false;               // whether the request's instant is one of those
    bool blocks = false;

    bool operator==(const TableOptions&) const = default;
};

// Adds FOLDER/TABLE/TRACE_ID.csv.gz for each table of docs/fleet.md.
void write_tables(const ExportRequest& request, const TableOptions& options);

}  // namespace memreel::exports
