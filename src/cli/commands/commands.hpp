#pragma once

#include "cli/args/command.hpp"

namespace memreel::cli {

// `memreel` itself, with every command as a subcommand.
Command root_command();

// Each is defined in NAME_command.cpp.
Command aot_command();
Command check_command();
Command diff_command();
Command events_command();
Command export_command();
Command generate_command();
Command growth_command();
Command holders_command();
Command import_command();
Command info_command();
Command leaks_command();
Command lifetimes_command();
Command listen_command();
Command map_command();
Command processes_command();
Command record_command();
Command report_command();
Command rss_command();
Command sql_command();
Command symbolize_command();
Command top_command();
Command tree_command();
Command verify_command();
Command view_command();
Command waste_command();
Command who_command();

// These are in control_commands.cpp.
Command mark_command();
Command snapshot_command();
Command stop_command();

}  // namespace memreel::cli
