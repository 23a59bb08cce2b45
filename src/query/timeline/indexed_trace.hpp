#pragma once

#include <mutex>

#include "query/seek/moment.hpp"
#include "query/timeline/timeline.hpp"

namespace memreel::query {

// A trace that is asked many questions, as in the viewer. The indexes that they share are built on first use.
// Safe to share between threads.
class IndexedTrace : public store::Trace {
public:
    using store::Trace::Trace;

    const HeapLevels& levels() const {
        const std::lock_guard lock(index_mutex_);
        if (!levels_) levels_.emplace(*this);
        return *levels_;
    }

    // The moment just after each mark, each collection, or each allocation that failed.
    std::span<const Moment> marks() const { return moments_after(NoteKind::kMark, marks_); }
    std::span<const Moment> collections() const { return moments_after(NoteKind::kCollection, collections_); }
    std::span<const Moment> failures() const { return moments_after(NoteKind::kFailedAllocation, failures_); }

private:
    std::span<const Moment> moments_after(NoteKind kind, std::optional<std::vector<Moment>>& known) const {
        const std::lock_guard lock(index_mutex_);
        if (!known) {
            std::vector<Moment> moments;
            for_each_note({kind}, [&](const Note& note) {
                moments.push_back({note.step + 1, note.event + 1, note.time});
            });
            known = std::move(moments);
        }
        return *known;
    }

    mutable std::mutex index_mutex_;
    mutable std::optional<HeapLevels> levels_;
    mutable std::optional<std::vector<Moment>> marks_;
    mutable std::optional<std::vector<Moment>> collections_;
    mutable std::optional<std::vector<Moment>> failures_;
};

}  // namespace memreel::query
