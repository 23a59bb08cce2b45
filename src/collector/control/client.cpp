#include "collector/control/client.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <thread>

#include "base/error.hpp"
#include "store/trace.hpp"

namespace memreel::collector {
namespace {

struct ControlTarget {
    uint64_t recording = 0;
    uint64_t image = 0;  // 0 for a folder
    bool has_writer = false;
};

// A script may come so soon after `record` that the program has not yet greeted the collector.
ControlTarget target_of_trace(const std::string& path) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
        const std::shared_ptr<const store::Storage> storage = store::open_first_section(path);
        const bool has_writer = storage->tail().has_writer;
        if (!storage->sections().empty() || !has_writer) {
            const Process process = store::Trace(storage).process();
            return {process.recording, process.image, has_writer};
        }
        if (std::chrono::steady_clock::now() > deadline)
            throw Error("the recording of {} has not begun: its program has not loaded the recorder", path);
    }
}

ControlTarget target_of_folder(const std::string& folder) {
    std::set<uint64_t> recordings;
    for (const std::filesystem::path& entry : std::filesystem::directory_iterator(folder)) {
        if (entry.extension() != ".reel") continue;
        try {
            if (const ControlTarget target = target_of_trace(entry); target.has_writer)
                recordings.insert(target.recording);
        } catch (const Error&) {
            // A file that is no trace does not stand in the way of the others.
        }
    }
    if (recordings.empty()) throw Error("no trace in {} is being recorded", folder);
    if (recordings.size() > 1)
        throw Error("{} recordings are writing to {}; name one of its traces", recordings.size(), folder);
    return {*recordings.begin(), 0, true};
}

[[noreturn]] void explain_no_answer(const std::string& path) {
    const ControlTarget target =
        std::filesystem::is_directory(path) ? target_of_folder(path) : target_of_trace(path);
    if (!target.has_writer) throw Error("{} is not being recorded: its recording has ended", path);
    throw Error(
        "{} is being written, but not by a `memreel record` that can be reached from here. Run this on the "
        "same machine as that, and in the same container or network namespace",
        path);
}

void expect_success(const std::string& path, const ControlTarget& target, const ControlReply& reply) {
    const std::vector<ControlOutcome>& outcomes = reply.outcomes;
    if (outcomes.empty()) throw Error("{} is not being recorded: it has ended", path);
    const auto own = std::ranges::find(outcomes, target.image, &ControlOutcome::image);
    const bool any_done = std::ranges::count(outcomes, "", &ControlOutcome::failure) != 0;
    const ControlOutcome& judged = own != outcomes.end() ? *own : outcomes.front();
    if (!judged.failure.empty() && (own != outcomes.end() || !any_done))
        throw Error("that could not be done in {}: {}", judged.trace, judged.failure);
}

}  // namespace

std::optional<ControlReply> send_control(uint64_t recording, const ControlRequest& request) {
    const std::string packet = encode(request);
    const ControlAddress address(recording);
    const Descriptor connection(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    if (connect(connection.get(), address.get(), address.size) != 0) {
        if (errno == ECONNREFUSED) return std::nullopt;
        throw errno_error("cannot reach the recording");
    }
    if (const std::optional<uid_t> owner = peer_user(connection); owner && *owner != geteuid()) {
        throw Error(
            "only the user who started the recording may act on it. That is user {0}: try sudo -u '#{0}'",
            *owner);
    }
    // A recording that ends meanwhile closes the connection, which the next call notices.
    send(connection.get(), packet.data(), packet.size(), MSG_NOSIGNAL);
    const std::string answer = receive_packet(connection);
    if (answer.empty()) return std::nullopt;
    ControlReply reply = decode_reply(answer);
    if (!reply.refusal.empty()) throw Error("the recording refused: {}", reply.refusal);
    return reply;
}

ControlReply control_recording(const std::string& path, ControlRequest request, ControlReach reach) {
    const ControlTarget target =
        std::filesystem::is_directory(path) ? target_of_folder(path) : target_of_trace(path);
    const bool is_stop = request.action == ControlAction::kStop;
    // The first trace stands for the recording even when it has ended, as that of a start script soon does.
    const bool is_child = target.image > 1;
    if (!is_stop && is_child && !target.has_writer) explain_no_answer(path);
    if (reach == ControlReach::kOneProcess || (is_child && request.action == ControlAction::kSnapshot))
        request.image = target.image;
    const std::optional<ControlReply> reply = send_control(target.recording, request);
    if (!reply) explain_no_answer(path);
    if (!is_stop) expect_success(path, target, *reply);
    return *reply;
}

}  // namespace memreel::collector
