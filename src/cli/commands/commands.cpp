#include "cli/commands/commands.hpp"

namespace memreel::cli {

Command root_command() {
    Command root{
        .name = "memreel",
        .summary = "Record every allocation of a program, and look at its heap at any instant",
        .examples = {"memreel record -o app.reel -- python3 app.py", "memreel report app.reel"},
    };
    // In the order in which help lists them.
    const auto add = [&](const std::string& task, std::vector<Command> commands) {
        for (Command& command : commands) root.subcommands.emplace_back(std::move(command)).group = task;
    };
    add("Record", {record_command(), listen_command(), import_command()});
    add("Act on a running recording", {mark_command(), snapshot_command(), stop_command()});
    add("Get an overview",
        {report_command(), view_command(), top_command(), info_command(), processes_command()});
    add("Find out who has the memory",
        {tree_command(), growth_command(), leaks_command(), holders_command(), rss_command()});
    add("Find waste", {waste_command(), lifetimes_command(), map_command()});
    add("Ask in detail", {sql_command(), who_command(), events_command()});
    add("Compare and check", {diff_command(), check_command()});
    add("Work with files",
        {export_command(), symbolize_command(), verify_command(), aot_command(), generate_command()});
    return root;
}

}  // namespace memreel::cli
