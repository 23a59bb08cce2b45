#include "cli/args/parser.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "base/error.hpp"
#include "cli/args/help.hpp"
#include "cli/text/terminal.hpp"
#include "query/sites/nearest_names.hpp"

namespace memreel::cli {
namespace {

using Words = std::vector<std::string>;

uint64_t parse_count(const Parameter& parameter, const std::string& text) {
    uint64_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc() || end != text.data() + text.size()) {
        throw Error("{} takes a whole number from 0 to {}, not '{}'", parameter.names, UINT64_MAX, text);
    }
    return count;
}

void assign(const Parameter& parameter, std::string text) {
    if (!parameter.choices.empty()) {
        if (std::ranges::count(parameter.choices, absl::AsciiStrToLower(text)) == 0) {
            throw Error("{} takes one of {}, not '{}'", parameter.names,
                        absl::StrJoin(parameter.choices, ", "), text);
        }
        absl::AsciiStrToLower(&text);
    }
    std::visit(
        [&]<class Value>(Value* target) {
            if constexpr (std::is_same_v<Value, Words>) {
                target->push_back(std::move(text));
            } else if constexpr (std::is_assignable_v<Value&, std::string>) {
                *target = std::move(text);
            } else {
                *target = parse_count(parameter, text);
            }
        },
        parameter.target);
}

void declare(CLI::App& app, const Parameter& parameter) {
    if (bool* const* is_set = std::get_if<bool*>(&parameter.target)) {
        app.add_flag(parameter.names, **is_set);
        return;
    }
    CLI::Option* option = app.add_option(parameter.names, [&parameter](const Words& values) {
        for (const std::string& value : values) assign(parameter, value);
        return true;
    });
    option->required(parameter.required)->type_name(parameter.value);
    if (!parameter.repeats()) {
        if (!parameter.is_positional()) option->take_last();
    } else if (parameter.is_positional()) {
        option->expected(1, -1)->allow_extra_args();
    } else {
        option->take_all();
    }
}

bool takes_next_word(const Command& command, const std::string& word) {
    return std::ranges::any_of(command.parameters, [&](const Parameter& parameter) {
        const Words names = absl::StrSplit(parameter.names, ',');
        return !parameter.is_flag() && std::ranges::count(names, word) > 0;
    });
}

// Takes the other program's command line out of `arguments`, so that the parser cannot mistake any of it for
// memreel's options.
Words take_trailing(const Command& command, Words& arguments) {
    size_t own = 0;
    while (own < arguments.size() && arguments[own].starts_with('-') && arguments[own] != "--") {
        own += takes_next_word(command, arguments[own]) ? 2 : 1;
    }
    if (own >= arguments.size()) return {};
    const size_t first = arguments[own] == "--" ? own + 1 : own;
    Words trailing(arguments.begin() + static_cast<ptrdiff_t>(first), arguments.end());
    arguments.resize(own);
    return trailing;
}

// `; did you mean 'NAME'?`, or nothing.
std::string suggestion_for(const std::string& word, const Words& names) {
    query::NearestNames nearest(word, 1);
    for (const std::string& name : names) nearest.offer(name);
    return nearest.likely().empty() ? "" : fmt::format("; did you mean '{}'?", nearest.likely());
}

// CLI11's own message has the words in reverse.
[[noreturn]] void refuse_extras(const Command& command, const std::string& path, const Words& extras) {
    const auto unknown = std::ranges::find_if(
        extras, [](const std::string& word) { return word.starts_with('-') && word != "--"; });
    if (unknown == extras.end())
        throw Error("there are too many arguments: {}; see `{} --help`", absl::StrJoin(extras, " "), path);
    Words names;
    for (const Parameter& parameter : command.parameters) {
        if (!parameter.is_positional())
            std::ranges::copy(Words(absl::StrSplit(parameter.names, ',')), std::back_inserter(names));
    }
    const std::string suggestion =
        unknown->starts_with("--") ? suggestion_for(unknown->substr(0, unknown->find('=')), names) : "";
    throw Error("unknown option {}{} `{} --help` lists the options",
                absl::StrJoin(unknown, extras.end(), " "), suggestion.empty() ? ";" : suggestion, path);
}

const Command* parse_parameters(const Command& command, const std::string& path, Words arguments) {
    CLI::App app;
    for (const Parameter& parameter : command.parameters) declare(app, parameter);
    const Words trailing = command.trailing ? take_trailing(command, arguments) : Words();
    try {
        app.parse(Words(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::CallForHelp&) {
        write_stdout(help_text(command, path));
        return nullptr;
    } catch (const CLI::ExtrasError&) {
        refuse_extras(command, path, app.remaining());
    } catch (const CLI::ParseError& error) {
        throw Error("{}; see `{} --help`", error.what(), path);
    }
    if (command.trailing && command.trailing->required && trailing.empty()) {
        throw Error("{} is required; see `{} --help`", command.trailing->names, path);
    }
    for (const std::string& word : trailing) assign(*command.trailing, word);
    return &command;
}

}  // namespace

const Command* parse_command_line(const Command& root, Words arguments) {
    if (arguments == Words{"--version"}) {
        print("{} {}\n", root.name, MEMREEL_VERSION);
        return nullptr;
    }
    if (!arguments.empty() && arguments.front() == "help") {
        arguments.erase(arguments.begin());
        arguments.emplace_back("--help");
    }
    const Command* command = &root;
    std::string path = root.name;
    while (!command->subcommands.empty()) {
        if (arguments.empty()) {
            write_stderr(help_text(*command, path) + "\n");
            throw Error("a command is required");
        }
        const std::string word = arguments.front();
        arguments.erase(arguments.begin());
        if (word == "--help" || word == "-h") {
            write_stdout(help_text(*command, path));
            return nullptr;
        }
        const auto found = std::ranges::find(command->subcommands, word, &Command::name);
        if (found == command->subcommands.end()) {
            Words names;
            for (const Command& known : command->subcommands) names.push_back(known.name);
            if (const std::string suggestion = suggestion_for(word, names); !suggestion.empty())
                throw Error("'{}' is not a command{} `{} --help` lists all", word, suggestion, path);
            throw Error("'{}' is not a command; `{}` has {}", word, path, absl::StrJoin(names, ", "));
        }
        command = &*found;
        path += " " + word;
    }
    return parse_parameters(*command, path, std::move(arguments));
}

}  // namespace memreel::cli
