#pragma once

#include <string>

#include "query/check/budgets.hpp"

namespace memreel::cli {

// `top` is the number of sites listed for a budget.
std::string verdict_text(const query::Verdict& verdict, size_t top);
std::string verdict_markdown(const query::Verdict& verdict, size_t top);
void print_verdict_json(const query::Verdict& verdict);

}  // namespace memreel::cli
