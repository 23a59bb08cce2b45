#include "cli/args/completions.hpp"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

namespace memreel::cli {
namespace {

std::vector<std::string> spellings_of(const Parameter& option) { return absl::StrSplit(option.names, ','); }

// The words worth offering for a parameter's value. With none, the shell offers files.
std::string values_of(const Parameter& parameter) {
    return parameter.value == "T" ? "start peak end" : absl::StrJoin(parameter.choices, " ");
}

// Sets `words` to the candidates, and `is_group` if they are subcommands.
std::string bash_case(const Command& command, const std::string& path) {
    std::string text = fmt::format("    '{}')\n", path);
    if (!command.subcommands.empty()) {
        std::string names;
        for (const Command& inner : command.subcommands) names += " " + inner.name;
        return text + fmt::format("        is_group=1 words='--help{}' ;;\n", names);
    }
    std::string options = "--help";
    std::string positionals;
    text += "        case $2 in\n";
    for (const Parameter& parameter : command.parameters) {
        if (parameter.is_positional()) {
            positionals += values_of(parameter);
            continue;
        }
        options += " " + absl::StrJoin(spellings_of(parameter), " ");
        if (parameter.is_flag()) continue;
        text += fmt::format("        {}) words='{}' ;;\n", absl::StrJoin(spellings_of(parameter), "|"),
                            values_of(parameter));
    }
    return text + fmt::format(
                      "        *) if [[ $3 == -* ]]; then words='{}'; else words='{}'; fi ;;\n"
                      "        esac ;;\n",
                      options, positionals);
}

std::string zsh_text(const std::string& text) {
    return absl::StrReplaceAll(text, {{"'", "'\\''"}, {"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
}

std::string zsh_function_name(const std::string& path) {
    return "_" + absl::StrReplaceAll(path, {{" ", "_"}});
}

std::string zsh_group(const Command& command, const std::string& path) {
    std::string text = "    local -a commands=(\n";
    for (const Command& inner : command.subcommands)
        text += fmt::format("        '{}:{}'\n", inner.name, zsh_text(inner.summary));
    return text + fmt::format(
                      "    )\n"
                      "    if (( CURRENT == 2 )); then\n"
                      "        _describe command commands\n"
                      "    elif (( $+functions[{0}_$words[2]] )); then\n"
                      "        shift words; (( CURRENT-- )); {0}_$words[1]\n"
                      "    fi\n",
                      zsh_function_name(path));
}

std::string zsh_arguments(const Command& command) {
    std::string text = "    _arguments -S '--help[Show help]'";
    for (const Parameter& parameter : command.parameters) {
        const std::string values = values_of(parameter);
        const std::string action = values.empty() ? "_files" : "(" + values + ")";
        const char* const repeat = parameter.repeats() ? "*" : "";
        if (parameter.is_positional()) {
            text += fmt::format(" \\\n        '{}:{}:{}'", repeat, parameter.names, action);
            continue;
        }
        const std::string value =
            parameter.is_flag() ? "" : fmt::format(":{}:{}", zsh_text(parameter.value), action);
        for (const std::string& name : spellings_of(parameter))
            text += fmt::format(" \\\n        '{}{}[{}]{}'", repeat, name, zsh_text(parameter.help), value);
    }
    return text + (command.trailing ? " \\\n        '*::command:_normal'\n" : "\n");
}

}  // namespace

std::string bash_completions(const Command& root) {
    std::string cases;
    for_each_command(root, root.name, [&](const Command& command, const std::string& path) {
        cases += bash_case(command, path);
    });
    return fmt::format(R"(# Usage: _{0}_words COMMAND PREVIOUS_WORD CURRENT_WORD
_{0}_words() {{
    is_group= words=
    case $1 in
{1}    esac
}}

_{0}() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} command={0} is_group words i
    for ((i = 1; ; i++)); do
        _{0}_words "$command" "${{COMP_WORDS[COMP_CWORD - 1]}}" "$current"
        [[ $is_group && $i -lt $COMP_CWORD ]] || break
        command+=" ${{COMP_WORDS[i]}}"
    done
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _{0} {0}
)",
                       root.name, cases);
}

std::string zsh_completions(const Command& root) {
    std::string text = fmt::format("#compdef {}\n", root.name);
    for_each_command(root, root.name, [&](const Command& command, const std::string& path) {
        text += fmt::format("\n{}() {{\n{}}}\n", zsh_function_name(path),
                            command.subcommands.empty() ? zsh_arguments(command) : zsh_group(command, path));
    });
    return text + fmt::format("\n{} \"$@\"\n", zsh_function_name(root.name));
}

}  // namespace memreel::cli
