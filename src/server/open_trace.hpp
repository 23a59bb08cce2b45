#pragma once

#include <mutex>

#include "query/moment.hpp"
#include "query/timeline.hpp"

namespace memreel::server {

// A trace, with what many requests need and one can work out for all.
class OpenTrace : public Trace {
public:
    using Trace::Trace;

    const HeapLevels& levels() const {
        const std::lock_guard lock(index_mutex_);
        if (!levels_) levels_.emplace(*this);
        return *levels_;
    }

    // The moment just after each mark.
    std::span<const Moment> marks() const {
        const std::lock_guard lock(index_mutex_);
        if (!marks_) {
            std::vector<Moment> marks;
            for_each_note({NoteKind::kMark}, [&](const Note& mark) {
                marks.push_back({mark.step + 1, mark.event + 1, mark.time});
            });
            marks_ = std::move(marks);
        }
        return *marks_;
    }

private:
    mutable std::mutex index_mutex_;
    mutable std::optional<HeapLevels> levels_;
    mutable std::optional<std::vector<Moment>> marks_;
};

}  // namespace memreel::server
