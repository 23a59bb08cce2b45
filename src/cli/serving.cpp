#include "cli/serving.hpp"

#include <absl/cleanup/cleanup.h>
#include <sys/resource.h>

#include <future>

#include "cli/text/terminal.hpp"

namespace memreel::cli {
namespace {

void allow_many_descriptors() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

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

void warn_if_exposed(const net::Listener& listener) {
    if (listener.address().is_loopback()) return;
    warn(
        "the protocol has no authentication or encryption: whoever can reach this port can add traces to "
        "the folder and fill its disk");
}

void listen_until(const sigset_t& signals, net::Listener& listener, const std::function<void()>& look) {
    allow_many_descriptors();
    std::future<void> running = std::async(std::launch::async, [&] { listener.run(); });
    const absl::Cleanup stop_on_error = [&] { listener.stop(); };
    constexpr timespec kRedraw{.tv_nsec = 200'000'000};
    while (running.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
        if (sigtimedwait(&signals, nullptr, &kRedraw) > 0) {
            listener.stop();
            running.wait();
        }
        look();
    }
    running.get();
}

}  // namespace memreel::cli
