#include "query/processes/combined_resident.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace memreel::query {
namespace {

// The running images that descend from one program by fork alone, each at its latest sample.
//
// The kernel says how many pages a process shares, but not with whom. They are taken to be the eldest's, or
// if that has fewer, those of the one that shares most. Adding up proportional sizes (PSS) instead would go
// wrong, because an idle worker is not sampled again when its share changes.
class ForkGroup {
public:
    void set(size_t image, const SharedLevel* level) {
        if (const auto old = levels_.extract(image)) {
            private_bytes_ -= old.mapped().private_bytes;
            shared_sum_ -= old.mapped().shared_bytes;
            shared_.erase(shared_.find(old.mapped().shared_bytes));
        }
        if (level == nullptr) return;
        levels_[image] = *level;
        private_bytes_ += level->private_bytes;
        shared_sum_ += level->shared_bytes;
        shared_.insert(level->shared_bytes);
    }

    uint64_t bytes() const {
        if (levels_.empty()) return 0;
        const SharedLevel& eldest = levels_.begin()->second;
        return private_bytes_ - eldest.private_bytes +
               std::max(eldest.private_bytes + eldest.shared_bytes, *shared_.rbegin());
    }
    uint64_t rss_sum() const { return private_bytes_ + shared_sum_; }

private:
    std::map<size_t, SharedLevel> levels_;  // a parent comes before its children
    std::multiset<uint64_t> shared_;
    uint64_t private_bytes_ = 0;
    uint64_t shared_sum_ = 0;
};

struct SharingChange {
    Ticks time;
    size_t image;
    const SharedLevel* level;  // null when the image ends
};

}  // namespace

std::optional<uint64_t> peak_private_bytes(const ProcessImage& image) {
    if (image.sharing.empty()) return std::nullopt;
    return std::ranges::max(image.sharing, {}, &SharedLevel::private_bytes).private_bytes;
}

std::optional<CombinedResident> combined_resident(const ProcessFamily& family) {
    std::vector<size_t> group_of;
    std::vector<SharingChange> changes;
    bool has_worker = false;
    for (const ProcessImage& image : family.images) {
        const size_t index = group_of.size();
        const bool is_forked = image.process.start == StartKind::kFork;
        group_of.push_back(is_forked && image.parent ? group_of[*image.parent] : index);
        if (image.sharing.empty()) continue;
        has_worker |= is_forked;
        for (const SharedLevel& level : image.sharing) changes.push_back({level.time, index, &level});
        changes.push_back({std::max(image.end_ticks, image.sharing.back().time), index, nullptr});
    }
    if (!has_worker) return std::nullopt;
    std::ranges::stable_sort(changes, {}, &SharingChange::time);

    std::vector<ForkGroup> groups(group_of.size());
    CombinedResident now;
    CombinedResident most;
    for (const auto& [time, image, level] : changes) {
        ForkGroup& group = groups[group_of[image]];
        now = {now.bytes - group.bytes(), now.rss_sum - group.rss_sum()};
        group.set(image, level);
        now = {now.bytes + group.bytes(), now.rss_sum + group.rss_sum()};
        if (now.bytes > most.bytes) std::tie(most.bytes, most.time) = std::pair(now.bytes, time);
        most.rss_sum = std::max(most.rss_sum, now.rss_sum);
    }
    return most;
}

}  // namespace memreel::query
