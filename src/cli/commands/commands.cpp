#include "cli/commands/commands.hpp"

namespace memreel::cli {

Command root_command() {
    return {
        .name = "memreel",
        .summary = "Record every allocation of a program, and look at its heap at any instant",
        .examples = {"memreel record -o app.reel -- python3 app.py", "memreel report app.reel"},
        // In the order in which help lists them.
        .subcommands =
            {
                record_command(),    report_command(), info_command(),      tree_command(),   leaks_command(),
                holders_command(),   waste_command(),  events_command(),    who_command(),    map_command(),
                lifetimes_command(), rss_command(),    processes_command(), view_command(),   diff_command(),
                check_command(),     export_command(), symbolize_command(), verify_command(), aot_command(),
                listen_command(),    import_command(), generate_command(),  growth_command(), mark_command(),
                snapshot_command(),  stop_command(),
            },
    };
}

}  // namespace memreel::cli
