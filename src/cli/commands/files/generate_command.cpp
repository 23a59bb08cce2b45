#include "cli/args/completions.hpp"
#include "cli/args/manual.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/terminal.hpp"

namespace memreel::cli {

Command generate_command() {
    auto kind = std::make_shared<std::string>();
    return {
        .name = "generate",
        .summary = "Print the man page, or completions for a shell",
        .examples = {"memreel generate man | man -l -", "source <(memreel generate bash)"},
        .parameters = {one_of({"man", "bash", "zsh"}, positional("KIND", "What to print", *kind))},
        .run =
            [kind] {
                const Command root = root_command();
                write_stdout(*kind == "man"    ? man_page(root)
                             : *kind == "bash" ? bash_completions(root)
                                               : zsh_completions(root));
                return kExitSuccess;
            },
    };
}

}  // namespace memreel::cli
