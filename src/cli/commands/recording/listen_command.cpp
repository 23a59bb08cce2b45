#include "base/error.hpp"
#include "base/size.hpp"
#include "cli/commands/commands.hpp"
#include "cli/serving.hpp"
#include "cli/text/listen_display.hpp"
#include "cli/text/terminal.hpp"

namespace memreel::cli {
namespace {

struct ListenArguments {
    net::ListenOptions listen;
    uint64_t port = net::kDefaultPort;
    std::string max_memory = "2GiB";
};

net::ListenOptions settings_of(const ListenArguments& options) {
    if (options.port > UINT16_MAX) throw Error("--port must be at most {}", UINT16_MAX);
    if (options.listen.max_clients == 0) throw Error("--max-clients must be at least 1");
    net::ListenOptions settings = options.listen;
    settings.port = static_cast<uint16_t>(options.port);
    settings.max_client_bytes = parse_size(options.max_memory);
    return settings;
}

int run(const ListenArguments& options) {
    const sigset_t signals = block_ending_signals();
    net::Listener listener(settings_of(options));
    warn_if_exposed(listener);
    print_line_or_not(fmt::format("Listening on {}", listener.address().text()));
    warn(fmt::format("traces go to {}; Ctrl-C finishes them and stops",
                     options.listen.folder == "." ? "this folder" : options.listen.folder));

    ListenDisplay display;
    listen_until(signals, listener, [&] { display.show(listener.recordings()); });
    return kExitSuccess;
}

}  // namespace

Command listen_command() {
    auto options = std::make_shared<ListenArguments>();
    return {
        .name = "listen",
        .summary = "Record MemTrace clients and `record --connect` over TCP, a trace each",
        .examples = {"memreel listen --dir traces", "memreel listen --dir traces --bind 0.0.0.0"},
        .parameters =
            {
                option("--dir", "FOLDER", "Where the traces go; it is made if missing",
                       options->listen.folder),
                option("--bind", "ADDRESS", "The address to listen on; 0.0.0.0 lets other machines in",
                       options->listen.address),
                option("--port", "N", "The port; 0 takes a free one", options->port),
                option("--max-clients", "N", "How many clients are recorded at once",
                       options->listen.max_clients),
                option("--max-memory", "SIZE", "End a client's recording when it needs more memory than this",
                       options->max_memory),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
