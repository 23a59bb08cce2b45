#include <new>

#include "cli/args/parser.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/terminal.hpp"

// Nothing here changes signal dispositions or descriptors, because `record` passes on to the program those
// that memreel inherited.
int main(int argc, char** argv) {
    using namespace memreel::cli;
    try {
        const Command root = root_command();
        const Command* command = parse_command_line(root, {argv + std::min(argc, 1), argv + argc});
        const int status = command != nullptr ? command->run() : kExitSuccess;
        flush_stdout();
        return status;
    } catch (const std::bad_alloc&) {
        write_stderr("memreel: out of memory\n");
    } catch (const std::exception& error) {
        warn(error.what());
    }
    return kExitUnusable;
}
