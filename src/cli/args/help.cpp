#include "cli/args/help.hpp"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "cli/text/terminal.hpp"

namespace memreel::cli {
namespace {

constexpr size_t kMaxHelpWidth = 100;

using Entries = std::vector<std::pair<std::string, std::string>>;

std::string default_of(const Parameter& parameter) {
    if (auto* const* text = std::get_if<std::string*>(&parameter.target)) return **text;
    auto* const* count = std::get_if<uint64_t*>(&parameter.target);
    // The extremes stand for "none" and "no limit".
    return count != nullptr && **count != 0 && **count != UINT64_MAX ? std::to_string(**count) : "";
}

std::string section(std::string_view title, const Entries& entries, size_t label_width = 0) {
    if (entries.empty()) return "";
    for (const auto& [name, help] : entries) label_width = std::max(label_width, name.size());
    const size_t width = std::min(kMaxHelpWidth, terminal_width());
    const size_t help_width = width > label_width + 34 ? width - label_width - 4 : 30;
    std::string text = fmt::format("\n{}\n", styled(Style::kBold, title));
    for (auto [name, help] : entries) {
        for (const std::string& line : wrap(help, help_width)) {
            text += fmt::format("  {:{}}  {}\n", std::exchange(name, ""), label_width, line);
        }
    }
    return text;
}

}  // namespace

std::string label_of(const Parameter& parameter) {
    std::string text = absl::StrReplaceAll(parameter.names, {{",", ", "}});
    if (!parameter.value.empty()) text += " " + parameter.value;
    return parameter.repeats() && parameter.is_positional() ? text + "..." : text;
}

std::string description_of(const Parameter& parameter) {
    std::string text = parameter.help;
    if (!parameter.choices.empty()) text += ": " + absl::StrJoin(parameter.choices, ", ");
    if (parameter.repeats() && !parameter.is_positional()) text += " (may be repeated)";
    if (const std::string value = default_of(parameter); !value.empty()) text += " (default: " + value + ")";
    return text;
}

std::string usage_of(const Command& command, std::string path) {
    std::string text = std::move(path);
    if (!command.subcommands.empty()) return text + " COMMAND ...";
    for (const Parameter& parameter : command.parameters) {
        if (parameter.required) {
            text += " " + absl::StrReplaceAll(label_of(parameter), {{", ", "|"}});
        } else if (parameter.is_positional()) {
            text += " [" + label_of(parameter) + "]";
        }
    }
    text += " [OPTIONS]";
    return command.trailing ? text + " -- " + label_of(*command.trailing) : text;
}

std::string help_text(const Command& command, const std::string& path) {
    std::vector<std::pair<std::string, Entries>> commands;  // by group
    size_t name_width = 0;
    Entries positionals;
    Entries options;
    for (const Command& inner : command.subcommands) {
        const std::string title = (inner.group.empty() ? "Commands" : inner.group) + ":";
        if (commands.empty() || commands.back().first != title) commands.emplace_back(title, Entries());
        commands.back().second.emplace_back(inner.name, inner.summary);
        name_width = std::max(name_width, inner.name.size());
    }
    for (const Parameter& parameter : command.parameters) {
        (parameter.is_positional() ? positionals : options)
            .emplace_back(label_of(parameter), description_of(parameter));
    }
    if (command.trailing) positionals.emplace_back(label_of(*command.trailing), command.trailing->help);
    options.emplace_back("-h, --help",
                         commands.empty() ? "Show this help" : "Show this help, or after a command its own");
    if (path == command.name) options.emplace_back("--version", "Show the version");

    std::string text = fmt::format("{}\n\n{} {}\n", command.summary, styled(Style::kBold, "Usage:"),
                                   usage_of(command, path));
    for (const auto& [title, entries] : commands) text += section(title, entries, name_width);
    text += section("Arguments:", positionals) + section("Options:", options);
    if (!command.examples.empty()) text += fmt::format("\n{}\n", styled(Style::kBold, "Examples:"));
    for (const std::string& example : command.examples) text += "  " + example + "\n";
    return text;
}

}  // namespace memreel::cli
