#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "query/timeline/indexed_trace.hpp"

namespace memreel::server {

// The last few answers, so that Back costs nothing, and neither does a second client with the same question.
// Safe to share between threads.
class RecentAnswers {
public:
    struct Question {
        std::string path;
        std::multimap<std::string, std::string, std::less<>> parameters;
        // A file that has changed is opened as another object, so its old answers are never found again.
        std::weak_ptr<const query::IndexedTrace> trace, baseline;

        bool operator==(const Question& other) const {
            const auto same = [](const auto& a, const auto& b) {
                return !a.owner_before(b) && !b.owner_before(a);
            };
            return same(trace, other.trace) && same(baseline, other.baseline) && path == other.path &&
                   parameters == other.parameters;
        }
    };

    std::optional<std::string> find(const Question& question) {
        const std::lock_guard lock(mutex_);
        const auto found = std::ranges::find(entries_, question, &Entry::question);
        if (found == entries_.end()) return std::nullopt;
        entries_.splice(entries_.begin(), entries_, found);
        return found->answer;
    }

    void add(const Question& question, const std::string& answer) {
        constexpr size_t kKept = 48;
        const std::lock_guard lock(mutex_);
        entries_.push_front({question, answer});
        if (entries_.size() > kKept) entries_.pop_back();
    }

private:
    struct Entry {
        Question question;
        std::string answer;
    };

    std::mutex mutex_;
    std::list<Entry> entries_;  // the last used first
};

}  // namespace memreel::server
