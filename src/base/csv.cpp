#include "base/csv.hpp"

#include <absl/strings/str_replace.h>

#include "base/text.hpp"

namespace memreel::inline base {

std::string csv_field(std::string_view text, CsvQuotes quotes) {
    // An apostrophe is among them so that taking one off always gives the text back.
    const bool could_be_formula = text.find_first_of("=+-@ '") == 0;
    std::string field = (could_be_formula ? "'" : "") + printable(text);
    // In some languages a spreadsheet splits at semicolons.
    if (quotes == CsvQuotes::kIfNeeded && !field.empty() && field.find_first_of("\",;") == std::string::npos)
        return field;
    return '"' + absl::StrReplaceAll(field, {{"\"", "\"\""}}) + '"';
}

}  // namespace memreel::inline base
