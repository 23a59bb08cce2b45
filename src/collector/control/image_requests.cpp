#include "collector/control/image_requests.hpp"

#include <algorithm>

namespace memreel::collector {
namespace {

bool snapshot_is_settled(const Receipt& receipt) {
    return receipt.snapshot.valid() &&
           receipt.snapshot.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace

void ImageRequests::add(std::shared_ptr<PendingRequest> request, Receipt receipt) {
    waiting_.push_back({std::move(request), std::move(receipt)});
}

void ImageRequests::answer_ready(size_t named_frames, const std::function<void()>& publish) {
    const auto ready = std::ranges::partition(waiting_, [&](const Waiting& waiting) {
        const Receipt& receipt = waiting.receipt;
        return waiting.request->request().action == ControlAction::kStop || receipt.frames > named_frames ||
               (receipt.snapshot.valid() && !snapshot_is_settled(receipt));
    });
    if (ready.empty()) return;
    publish();
    for (Waiting& waiting : ready) answer(waiting, "");
    waiting_.erase(ready.begin(), ready.end());
}

void ImageRequests::answer_all(const std::string& failure) {
    for (Waiting& waiting : std::exchange(waiting_, {})) answer(waiting, failure);
}

void ImageRequests::answer(Waiting& waiting, const std::string& failure) const {
    Receipt& receipt = waiting.receipt;
    ControlOutcome outcome{.image = trace_.process.image,
                           .pid = trace_.process.pid,
                           .trace = trace_.name,
                           .microseconds = receipt.time,
                           .failure = failure.empty() ? receipt.failure : failure};
    // A mark stands even if the snapshot that goes with it has failed.
    if (outcome.failure.empty() && waiting.request->request().action == ControlAction::kSnapshot &&
        snapshot_is_settled(receipt)) {
        const SnapshotSummary summary = receipt.snapshot.get();
        outcome.microseconds = summary.time;
        outcome.pause_microseconds = summary.pause;
        outcome.blocks = summary.blocks;
        outcome.bytes = summary.bytes;
        outcome.failure = summary.failure;
    }
    waiting.request->add(std::move(outcome));
}

}  // namespace memreel::collector
