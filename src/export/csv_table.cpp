#include "export/csv_table.hpp"

#include <filesystem>

#include "base/csv.hpp"
#include "base/error.hpp"

namespace memreel::exports {
namespace {

std::string path_in(const std::string& folder, std::string_view name) {
    std::error_code fault;
    std::filesystem::create_directories(folder, fault);
    if (fault) throw Error("cannot create the folder {}: {}", folder, fault.message());
    return fmt::format("{}/{}.csv.gz", folder, name);
}

}  // namespace

CsvTable::CsvTable(const std::string& folder, std::string_view name, std::string_view header)
    : file_(path_in(folder, name)) {
    add(header);
}

void CsvTable::append(const Text& cell) {
    if (!cell.text.empty()) line_ += csv_field(cell.text, CsvQuotes::kAlways);
    line_ += ',';
}

void CsvTable::commit() {
    gzip_.finish();
    file_.commit();
}

}  // namespace memreel::exports
