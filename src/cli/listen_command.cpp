#include <absl/cleanup/cleanup.h>
#include <sys/resource.h>

#include <csignal>
#include <future>

#include "base/error.hpp"
#include "base/size.hpp"
#include "cli/commands.hpp"
#include "cli/listen_display.hpp"
#include "cli/terminal.hpp"
#include "net/listener.hpp"

namespace memreel::cli {
namespace {

struct Options {
    net::ListenOptions listen;
    uint64_t port = net::kDefaultPort;
    std::string max_memory = "2GiB";
};

// Before any thread starts, so that these signals reach only sigtimedwait().
sigset_t block_ending_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction on_hangup {};
    sigaction(SIGHUP, nullptr, &on_hangup);
    if (on_hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    // A closed pipe or one file at its size limit must not end every recording.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    return signals;
}

void allow_many_descriptors() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

net::ListenOptions settings_of(const Options& options) {
    if (options.port > UINT16_MAX) throw Error("--port must be at most {}", UINT16_MAX);
    if (options.listen.max_clients == 0) throw Error("--max-clients must be at least 1");
    net::ListenOptions settings = options.listen;
    settings.port = static_cast<uint16_t>(options.port);
    settings.max_client_bytes = parse_size(options.max_memory);
    return settings;
}

int run(const Options& options) {
    const sigset_t signals = block_ending_signals();
    allow_many_descriptors();
    net::Listener listener(settings_of(options));
    if (!listener.address().is_loopback()) {
        warn(
            "the protocol has no authentication or encryption: whoever can reach this port can add traces to "
            "the folder and fill its disk");
    }
    print_line_or_not(fmt::format("Listening on {}", listener.address().text()));
    warn(fmt::format("traces go to {}; Ctrl-C finishes them and stops",
                     options.listen.folder == "." ? "this folder" : options.listen.folder));

    ListenDisplay display;
    std::future<void> running = std::async(std::launch::async, [&] { listener.run(); });
    const absl::Cleanup stop_on_error = [&] { listener.stop(); };
    constexpr timespec kRedraw{.tv_nsec = 200'000'000};
    while (running.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
        if (sigtimedwait(&signals, nullptr, &kRedraw) > 0) {
            listener.stop();
            running.wait();
        }
        display.show(listener.recordings());
    }
    running.get();
    return kExitSuccess;
}

}  // namespace

Command listen_command() {
    auto options = std::make_shared<Options>();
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
