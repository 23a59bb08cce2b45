#pragma once

#include <future>

#include "collector/control/server.hpp"
#include "collector/record.hpp"
#include "model/snapshot.hpp"

namespace memreel::collector {

// What an image has done for a request, and what must still reach its trace.
struct Receipt {
    Ticks time = 0;
    size_t frames = 0;                      // this many need their symbols
    std::future<SnapshotSummary> snapshot;  // if one was taken; ready once it is written or has failed
    std::string failure;
};

// The requests that one image has acted on, until a query would see their results.
class ImageRequests {
public:
    explicit ImageRequests(const RecordedTrace& trace) : trace_(trace) {}

    void add(std::shared_ptr<PendingRequest> request, Receipt receipt);
    // Answers those that wait for nothing more. If there are any, `publish` is called first, and must put all
    // that has been written where readers see it.
    void answer_ready(size_t named_frames, const std::function<void()>& publish);
    // For a trace that is finished, or that was given up because of `failure`.
    void answer_all(const std::string& failure);

private:
    struct Waiting {
        std::shared_ptr<PendingRequest> request;
        Receipt receipt;
    };

    void answer(Waiting& waiting, const std::string& failure) const;

    const RecordedTrace& trace_;
    std::vector<Waiting> waiting_;
};

}  // namespace memreel::collector
