#include "export/csv_table.hpp"

#include <absl/strings/str_replace.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"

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
    if (!cell.text.empty()) {
        // An apostrophe is among them so that taking one off always gives the text back.
        const bool could_be_formula =
            std::string_view("=+-@ '").find(cell.text.front()) != std::string_view::npos;
        line_ += could_be_formula ? "\"'" : "\"";
        line_ += absl::StrReplaceAll(printable(cell.text), {{"\"", "\"\""}});
        line_ += '"';
    }
    line_ += ',';
}

void CsvTable::commit() {
    gzip_.finish();
    file_.commit();
}

}  // namespace memreel::exports
