#pragma once

#include <mutex>

#include "query/seek/moment.hpp"
#include "query/timeline/timeline.hpp"

namespace memreel::server {

// A trace, with what many requests need and one can work out for all.
class OpenTrace : public store::Trace {
public:
    using store::Trace::Trace;

    const query::HeapLevels& levels() const {
        const std::lock_guard lock(index_mutex_);
        if (!levels_) levels_.emplace(*this);
        return *levels_;
    }

    // The moment just after each mark, or each collection.
    std::span<const query::Moment> marks() const { return moments_after(NoteKind::kMark, marks_); }
    std::span<const query::Moment> collections() const {
        return moments_after(NoteKind::kCollection, collections_);
    }

private:
    std::span<const query::Moment> moments_after(NoteKind kind,
                                                 std::optional<std::vector<query::Moment>>& known) const {
        const std::lock_guard lock(index_mutex_);
        if (!known) {
            std::vector<query::Moment> moments;
            for_each_note({kind}, [&](const Note& note) {
                moments.push_back({note.step + 1, note.event + 1, note.time});
            });
            known = std::move(moments);
        }
        return *known;
    }

    mutable std::mutex index_mutex_;
    mutable std::optional<query::HeapLevels> levels_;
    mutable std::optional<std::vector<query::Moment>> marks_;
    mutable std::optional<std::vector<query::Moment>> collections_;
};

}  // namespace memreel::server
