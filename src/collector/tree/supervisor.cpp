#include "collector/tree/supervisor.hpp"

#include <absl/cleanup/cleanup.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <future>

#include "base/error.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

// Descendants that outlive the program by less than this are no daemons.
constexpr auto kQuietWait = std::chrono::seconds(1);
constexpr auto kOrphanWait = std::chrono::milliseconds(100);

std::string name_of_signal(int number) {
    const char* name = sigabbrev_np(number);
    return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", number);
}

}  // namespace

Supervisor::Supervisor(const RecordOptions& options, const SessionSocket& socket, Signals& signals,
                       const NotifyRelay& relay, ProcessTree& tree, pid_t program)
    : options_(options),
      socket_(socket),
      signals_(signals),
      relay_(relay),
      tree_(tree),
      program_(program),
      networks_(
          socket, options.attach_pid.value_or(getpid()), tree.context().doorbell.bell().networks,
          [this] { return ancestors(); }, [this](int added) { watch(added, Source::kSocket, added); }),
      loans_(tree.context().recorder),
      strays_(tree, networks_, options.attach_pid ? std::nullopt : std::optional<uint32_t>(program)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      spare_(duplicate(epoll_)) {
    watch(socket.descriptor(), Source::kSocket, socket.descriptor());
    watch(signals.descriptor(), Source::kSignals, 0);
    watch(tree.control().descriptor(), Source::kControl, 0);
    if (relay.socket()) watch(relay.socket().get(), Source::kRelay, 0);
}

void Supervisor::watch(int descriptor, Source source, uint32_t key) {
    epoll_event event{.events = EPOLLIN, .data = {.u64 = uint64_t{key} << 32 | index_of(source)}};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event) != 0)
        throw errno_error("cannot wait for events");
}

int Supervisor::run() {
    std::optional<Clock::Instant> explain_at;
    while (!done_) {
        const auto now = std::chrono::steady_clock::now();
        if (status_ && !explain_at) explain_at = now + kQuietWait;
        if (explain_at && now >= *explain_at) {
            explain_wait();
            explain_at = Clock::Instant::max();
        }
        serve_once();
    }
    relay_.forward(program_);
    return status_.value_or(0);
}

void Supervisor::run_attached() {
    using std::chrono::steady_clock;
    const Clock::Instant end =
        options_.attach_for ? steady_clock::now() + *options_.attach_for : Clock::Instant::max();
    // A process that turns itself into a daemon may end just before its child connects.
    Clock::Instant last_recording = steady_clock::now();
    for (Clock::Instant now = last_recording; !done_ && now < end && now < last_recording + kOrphanWait;) {
        serve_once(std::chrono::ceil<std::chrono::milliseconds>(
            std::min<steady_clock::duration>(StrayFinder::kPeriod, end - now)));
        now = steady_clock::now();
        if (tree_.is_recording()) last_recording = now;
    }
}

void Supervisor::serve_during(const std::function<void()>& work) {
    const Descriptor finished(eventfd(0, EFD_CLOEXEC));
    watch(finished.get(), Source::kWork, 0);
    const absl::Cleanup forget = [&] { epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, finished.get(), nullptr); };
    std::atomic<bool> is_finished = false;
    std::future<void> result = std::async(std::launch::async, [&] {
        const absl::Cleanup tell = [&] {
            is_finished = true;
            eventfd_write(finished.get(), 1);
        };
        work();
    });
    while (!is_finished) serve_once();
    result.get();
}

void Supervisor::serve_once(std::chrono::milliseconds timeout) {
    // One at a time, as handling one can close the descriptor of another.
    epoll_event event{};
    if (epoll_wait(epoll_.get(), &event, 1,
                   static_cast<int>(std::min(timeout, networks_.period()).count())) == 1)
        handle(static_cast<Source>(event.data.u64 & UINT32_MAX), event.data.u64 >> 32);
    networks_.serve();
    loans_.expire();
    if (follows_children()) strays_.look();
}

void Supervisor::refuse_all() {
    networks_.close_all();
    socket_.refuse_all();
}

// Orphans of a launched program become this process's children.
std::vector<uint32_t> Supervisor::ancestors() const {
    std::vector<uint32_t> pids = tree_.running();
    if (!options_.attach_pid) pids.push_back(getpid());
    return pids;
}

void Supervisor::handle(Source source, uint32_t key) {
    switch (source) {
        case Source::kWork: return;
        case Source::kSocket: return accept(static_cast<int>(key));
        case Source::kControl: return serve_control();
        case Source::kRelay: return relay_.forward(program_);
        case Source::kConnection:
            epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, static_cast<int>(key), nullptr);
            return admit(std::move(connections_.extract(static_cast<int>(key)).mapped()));
        case Source::kSignals:
            while (const std::optional<Signals::Received> signal = signals_.next()) receive(*signal);
            return;
        case Source::kProcess: {
            const uint64_t child_faults = tree_.child_faults_of(key);
            reap();
            networks_.note_ended_process();
            return tree_.process_ended(key, std::nullopt, child_faults);
        }
    }
}

void Supervisor::accept(int socket) {
    if (Descriptor connection = SessionSocket::accept_on(socket)) {
        const int number = connection.get();
        watch(number, Source::kConnection, number);
        connections_[number] = std::move(connection);
    } else if (errno == EMFILE || errno == ENFILE) {
        // Left in the queue, the process would wait in vain. A closed connection lets it run on at once.
        spare_ = {};
        const bool was_waiting = static_cast<bool>(SessionSocket::accept_on(socket));
        spare_ = duplicate(epoll_);
        if (!was_waiting || !follows_children()) return;
        tree_.report({UnrecordedProcess::Kind::kRefused, "A process",
                      "memreel has no more open files; raise the limit with ulimit -n"},
                     0);
    }
}

void Supervisor::admit(Descriptor connection) {
    const std::optional<Greeting> greeting = socket_.read_greeting(connection.get());
    if (!greeting) return;
    const ring::Purpose purpose = greeting->hello.purpose;
    if (purpose == ring::Purpose::kRecord) loans_.note_started(greeting->pid);
    if (is_stopped_ || (!follows_children() && greeting->pid != static_cast<uint32_t>(program_))) return;
    if (purpose != ring::Purpose::kRecord) {
        // A child of vfork has no image of its own.
        const uint32_t launcher = tree_.is_running(greeting->pid) ? greeting->pid : parent_of(greeting->pid);
        if (const std::optional<UnrecordedProcess> refused = loans_.serve(*greeting, connection.get()))
            tree_.report(*refused, launcher);
        return;
    }
    if (const std::optional<int> pidfd = tree_.add(*greeting, connection.get()))
        watch(*pidfd, Source::kProcess, greeting->pid);
}

void Supervisor::receive(Signals::Received signal) {
    if (signal.number == SIGCHLD) return reap();
    if (signal.number == options_.mark_signal) return tree_.mark(name_of_signal(signal.number));
    if (status_ || options_.attach_pid) {
        done_ = done_ || (signal.number != SIGUSR1 && signal.number != SIGUSR2);
    } else if (!signal.reached_group || getpgid(program_) != getpgrp()) {
        kill(program_, signal.number);
    }
}

void Supervisor::serve_control() {
    std::shared_ptr<PendingRequest> request = tree_.control().next();
    if (!request) return;
    tree_.post(request);
    if (std::exchange(request, nullptr)->request().action == ControlAction::kStop) stop();
}

// The program is still this process's child, and its status is still to be passed on.
void Supervisor::stop() {
    // The caller of run_attached() detaches, and answers.
    if (options_.attach_pid) return static_cast<void>(done_ = true);
    is_stopped_ = true;
    tree_.finish();
    options_.warn("the recording was stopped; the program runs on unrecorded");
    tree_.control().answer_stop();
    done_ = status_.has_value();
}

// Orphans become this process's children, so when it has none, no descendant is left.
void Supervisor::reap() {
    if (options_.attach_pid) return;
    // Only this thread's children, and only their ends: another thread may be tracing the program.
    constexpr int kFlags = WNOHANG | __WNOTHREAD;
    bool has_children = true;
    while (true) {
        siginfo_t ended{};
        has_children = waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT | kFlags) == 0;
        if (ended.si_pid == 0) break;
        const uint64_t child_faults = tree_.child_faults_of(ended.si_pid);
        int status = 0;
        if (waitpid(ended.si_pid, &status, kFlags) <= 0) break;
        if (WIFSTOPPED(status)) continue;
        if (ended.si_pid == program_) status_ = status;
        tree_.process_ended(ended.si_pid, status, child_faults);
    }
    if (!has_children) {
        for (const uint32_t reaped_by_others : tree_.running())
            tree_.process_ended(reaped_by_others, std::nullopt);
    }
    done_ = done_ || !has_children || (status_ && !follows_children());
}

void Supervisor::explain_wait() const {
    const std::vector<uint32_t> pids = tree_.running();
    const std::string example =
        pids.empty() ? "" : fmt::format(", such as {} ({})", pids.front(), executable_of(pids.front()));
    options_.warn(fmt::format("the program has ended, but left daemons running{}. Ctrl-C ends the recording.",
                              example));
}

}  // namespace memreel::collector
