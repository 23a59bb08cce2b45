#pragma once

// Each command is described as data. The parser, the help, the man page and the completions are all made from
// that description, so they agree.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace memreel::cli {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFinding = 1;  // a budget exceeded, or damage found
inline constexpr int kExitUnusable = 2;

// Where a parameter's value goes. The type decides how it is read: bool is a flag, a vector may be
// repeated, and a value that is there beforehand is the default.
using Target = std::variant<bool*, std::string*, std::optional<std::string>*, std::vector<std::string>*,
                            uint64_t*, std::optional<uint64_t>*>;

struct Parameter {
    std::string names;  // `--at` or `-o,--output` for an option, `FILE` for a positional
    std::string value;  // what help calls an option's value, such as `T`
    std::string help;
    Target target;
    bool required = false;
    std::vector<std::string> choices;  // if any, the only values allowed, in any letter case

    bool is_positional() const { return !names.starts_with('-'); }
    bool is_flag() const { return std::holds_alternative<bool*>(target); }
    bool repeats() const { return std::holds_alternative<std::vector<std::string>*>(target); }
};

inline Parameter flag(std::string names, std::string help, bool& target) {
    return {std::move(names), "", std::move(help), &target};
}

template <class Value>
Parameter option(std::string names, std::string value, std::string help, Value& target) {
    return {std::move(names), std::move(value), std::move(help), &target};
}

// Required, unless its target is an optional.
template <class Value>
Parameter positional(std::string name, std::string help, Value& target) {
    return {std::move(name), "", std::move(help), &target,
            !std::is_same_v<Value, std::optional<std::string>>};
}

inline Parameter required(Parameter parameter) {
    parameter.required = true;
    return parameter;
}

inline Parameter not_required(Parameter parameter) {
    parameter.required = false;
    return parameter;
}

inline Parameter one_of(std::vector<std::string> choices, Parameter parameter) {
    parameter.choices = std::move(choices);
    return parameter;
}

struct Command {
    std::string name;
    std::string summary;
    std::vector<std::string> examples;  // whole command lines
    std::vector<Parameter> parameters;
    // Takes another program's command line verbatim: all after `--`, or from the first word that is no
    // option.
    std::optional<Parameter> trailing;
    std::vector<Command> subcommands;
    // Returns the exit status. The function also keeps alive the variables that the parameters' targets point
    // to.
    std::function<int()> run;
    std::string group;  // the heading under which help lists it, if not `Commands`
};

// Visits a command, then those below it. `path` is what the user types to reach it, such as `memreel aot`.
inline void for_each_command(const Command& command, const std::string& path,
                             const std::function<void(const Command&, const std::string&)>& visit) {
    visit(command, path);
    for (const Command& inner : command.subcommands) for_each_command(inner, path + " " + inner.name, visit);
}

}  // namespace memreel::cli
