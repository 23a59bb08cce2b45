#include "recorder/session/sampled_blocks.hpp"

#include <span>
#include <utility>

namespace memreel::recorder {

size_t SampledBlocks::slot_of(uint64_t key) const {
    size_t at = home_of(key);
    while (keys_[at] != key && keys_[at] != 0) at = (at + 1) & (capacity_ - 1);
    return at;
}

bool SampledBlocks::grow() {
    const size_t capacity = capacity_ == 0 ? 512 : 2 * capacity_;
    auto* keys = static_cast<uint64_t*>(map_private(capacity * sizeof(uint64_t)));
    if (keys == nullptr) return false;
    const std::span old(std::exchange(keys_, keys), std::exchange(capacity_, capacity));
    for (const uint64_t key : old) keys_[slot_of(key)] = key;
    if (!old.empty()) unmap(old.data(), old.size_bytes());
    return true;
}

bool SampledBlocks::add(uint64_t key) {
    const SpinLocked locked(lock_);
    if (count_ >= capacity_ / 2 && !grow()) return false;
    if (std::exchange(keys_[slot_of(key)], key) == key) return true;
    ++count_;
    std::atomic<uint8_t>& bucket = filter_[bucket_of(key)];
    if (bucket != kSaturated) ++bucket;
    return true;
}

bool SampledBlocks::remove(uint64_t key) {
    if (!may_contain(key)) return false;
    const SpinLocked locked(lock_);
    size_t hole = slot_of(key);
    if (keys_[hole] == 0) return false;
    // Later keys of the same run move up, so that no marker need stay behind.
    const size_t mask = capacity_ - 1;
    for (size_t at = (hole + 1) & mask; keys_[at] != 0; at = (at + 1) & mask) {
        if (((at - home_of(keys_[at])) & mask) >= ((at - hole) & mask))
            keys_[std::exchange(hole, at)] = keys_[at];
    }
    keys_[hole] = 0;
    --count_;
    std::atomic<uint8_t>& bucket = filter_[bucket_of(key)];
    if (bucket != kSaturated) --bucket;
    return true;
}

uint64_t SampleGaps::next(uint64_t mean) {
    // SplitMix64.
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    const double uniform = static_cast<double>(((bits ^ bits >> 31) >> 11) + 1) * 0x1p-53;
    // Rounded down, a block of s bytes passes the gap with probability 1 - exp(-s / mean) exactly.
    return static_cast<uint64_t>(-natural_log(uniform) * static_cast<double>(mean));
}

}  // namespace memreel::recorder
