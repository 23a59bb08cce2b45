#include "cli/args/trace_argument.hpp"
#include "cli/browser.hpp"
#include "cli/commands/commands.hpp"
#include "cli/serving.hpp"
#include "cli/text/terminal.hpp"
#include "server/viewer.hpp"

namespace memreel::cli {
namespace {

struct ViewArguments {
    server::ViewerOptions viewer;
    uint64_t port = 0;
    bool no_browser = false;
    bool listen = false;
    std::optional<std::string> listen_address;
    std::optional<uint64_t> listen_port;
};

uint16_t checked_port(uint64_t port, std::string_view option) {
    if (port > UINT16_MAX) throw Error("{} must be at most {}", option, UINT16_MAX);
    return static_cast<uint16_t>(port);
}

std::unique_ptr<net::Listener> listener_for(const ViewArguments& options) {
    if (!options.listen && (options.listen_address || options.listen_port))
        throw Error("--listen-bind and --listen-port need --listen");
    if (!options.listen) return nullptr;
    std::error_code ignored;
    if (std::filesystem::is_regular_file(options.viewer.path, ignored)) {
        throw Error("--listen needs a folder for its traces, and {} is a file", options.viewer.path);
    }
    net::ListenOptions settings{.folder = options.viewer.path, .port_option = "--listen-port"};
    settings.address = options.listen_address.value_or(settings.address);
    settings.port = checked_port(options.listen_port.value_or(settings.port), "--listen-port");
    return std::make_unique<net::Listener>(settings);
}

int run(const ViewArguments& options) {
    const sigset_t signals = block_ending_signals();
    server::ViewerOptions settings = options.viewer;
    settings.port = checked_port(options.port, "--port");
    if (settings.source_roots.empty()) settings.source_roots = {"."};
    const std::unique_ptr<net::Listener> listener = listener_for(options);
    settings.listener = listener.get();

    const server::Viewer viewer(settings);
    print("{}\n", viewer.url());
    if (listener) print("Listening on {}\n", listener->address().text());
    flush_stdout();
    const bool opened = !options.no_browser && open_in_browser(viewer.url());
    warn(opened ? "the viewer opens in your browser; Ctrl-C stops it"
                : "open the address in a browser; Ctrl-C stops the viewer");
    if (listener) {
        warn_if_exposed(*listener);
        listen_until(signals, *listener, [] {});
    } else {
        int signal = 0;
        sigwait(&signals, &signal);
    }
    return kExitSuccess;
}

}  // namespace

Command view_command() {
    auto options = std::make_shared<ViewArguments>();
    return {
        .name = "view",
        .summary = "Scrub through a trace in the browser",
        .examples = {"memreel view app.reel", "memreel view new.reel --baseline old.reel",
                     "memreel view traces --listen"},
        .parameters =
            {
                positional("FILE_OR_FOLDER", "A trace, or a folder of traces", options->viewer.path),
                option("--port", "N", "The port on 127.0.0.1; 0 takes a free one", options->port),
                flag("--no-browser", "Only print the address", options->no_browser),
                option("--source-root", "FOLDER", "Show source files from here (default: the current folder)",
                       options->viewer.source_roots),
                option("--baseline", "FILE", "Colour the flame graph by the change from this trace",
                       options->viewer.baseline),
                wrapper_option(options->viewer.wrappers),
                flag("--listen", "Also record clients into the folder, as `listen` does", options->listen),
                option("--listen-bind", "ADDRESS", "The address for clients (default: 127.0.0.1)",
                       options->listen_address),
                option("--listen-port", "N", "The port for clients (default: 9811); 0 takes a free one",
                       options->listen_port),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
