#include "collector/image/lineage.hpp"

#include <algorithm>
#include <utility>

namespace memreel::collector {
namespace {

// The points of forks that failed are never taken, so the oldest are dropped.
constexpr size_t kMaxUntakenForks = 4096;

}  // namespace

Lineage::Lineage(WorkerPool& pool, uint64_t image, Lineage* parent, bool replaces_parent)
    : pool_(pool), image_(image), parent_(parent), replaces_parent_(replaces_parent) {}

void Lineage::wake_children() {
    for (const uint64_t child : std::exchange(waiting_children_, {})) pool_.wake(child);
}

void Lineage::set_trace_name(std::string name) {
    const std::lock_guard lock(mutex_);
    trace_name_ = std::move(name);
    wake_children();
}

void Lineage::publish_fork(uint64_t serial, ForkPoint point) {
    note_child();
    const std::lock_guard lock(mutex_);
    forks_[serial] = std::move(point);
    latest_fork_ = std::max(latest_fork_, serial);
    if (forks_.size() > kMaxUntakenForks) forks_.erase(forks_.begin());
    wake_children();
}

std::vector<UnrecordedProcess> Lineage::take_unrecorded() {
    const std::lock_guard lock(mutex_);
    return std::exchange(unrecorded_, {});
}

void Lineage::close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    wake_children();
}

std::optional<Lineage::Inheritance> Lineage::inherit(uint64_t serial, uint64_t child) {
    const std::lock_guard lock(mutex_);
    const bool fork_is_settled =
        serial == 0 || forks_.contains(serial) || latest_fork_ >= serial + kMaxUntakenForks;
    if (!closed_ && !(trace_name_ && fork_is_settled)) {
        waiting_children_.push_back(child);
        return std::nullopt;
    }
    auto fork = forks_.extract(serial);
    return Inheritance{trace_name_.value_or(""), fork ? std::move(fork.mapped()) : ForkPoint{}};
}

bool Lineage::report(const UnrecordedProcess& process) {
    const std::lock_guard lock(mutex_);
    if (closed_) return false;
    unrecorded_.push_back(process);
    pool_.wake(image_);
    return true;
}

bool Lineage::process_has_had_child() const {
    const Lineage* image = this;
    while (!image->has_had_child_ && image->replaces_parent_) image = image->parent_;
    return image->has_had_child_;
}

}  // namespace memreel::collector
