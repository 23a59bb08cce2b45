#include "cli/args/manual.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "cli/args/help.hpp"

namespace memreel::cli {
namespace {

// One line of text, which no leading dot can turn into a request.
std::string roff(const std::string& text) {
    return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}}) +
           "\n";
}

std::string examples_of(const Command& command) {
    std::string text = ".PP\n.EX\n";
    for (const std::string& example : command.examples) text += roff(example);
    return text + ".EE\n";
}

std::string section_of(const Command& command, const std::string& path) {
    std::string text =
        ".SS " + roff(path) + roff(command.summary + ".") + ".PP\n.B " + roff(usage_of(command, path));
    std::vector<Parameter> parameters = command.parameters;
    if (command.trailing) parameters.push_back(*command.trailing);
    for (const Parameter& parameter : parameters)
        text += ".TP\n.B " + roff(label_of(parameter)) + roff(description_of(parameter));
    return text + examples_of(command);
}

}  // namespace

std::string man_page(const Command& root) {
    std::string text = fmt::format(".TH {} 1 \"\" \"{} {}\"\n.nh\n.ad l\n", absl::AsciiStrToUpper(root.name),
                                   root.name, MEMREEL_VERSION);
    text += ".SH NAME\n" + root.name + " \\- " + root.summary + "\n";
    text += ".SH SYNOPSIS\n.B " + roff(usage_of(root, root.name)) + examples_of(root) + ".SH COMMANDS\n";
    for_each_command(root, root.name, [&](const Command& command, const std::string& path) {
        if (command.subcommands.empty()) text += section_of(command, path);
    });
    return text + ".SH EXIT STATUS\n" +
           roff(
               "0 for success, 1 if check finds a budget exceeded or verify finds damage, and 2 for bad "
               "usage or unusable input. record exits as its program did.") +
           ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns colour off.\n";
}

}  // namespace memreel::cli
