#include "recorder/session/sampled_blocks.hpp"

#include <bit>
#include <numbers>

namespace memreel::recorder {
namespace {

// Of a positive, normal value. libm may not be loaded.
double natural_log(double value) {
    // value = 2^exponent * fraction, with the fraction between sqrt(1/2) and sqrt(2).
    const auto bits = std::bit_cast<int64_t>(value);
    const int64_t exponent = (bits - std::bit_cast<int64_t>(std::numbers::sqrt2 / 2)) >> 52;
    const auto fraction = std::bit_cast<double>(bits - (exponent << 52));
    // log(fraction) = 2 atanh(ratio), and seven terms of that series leave an error below 1e-12.
    const double ratio = (fraction - 1) / (fraction + 1);
    double series = 0;
    for (const double factor : {1. / 13, 1. / 11, 1. / 9, 1. / 7, 1. / 5, 1. / 3, 1.})
        series = series * (ratio * ratio) + factor;
    return static_cast<double>(exponent) * std::numbers::ln2 + 2 * ratio * series;
}

}  // namespace

SampledBlocks::Bucket& SampledBlocks::bucket_of(uint64_t key, size_t level) const {
    // Each level mixes the key anew, so that keys which crowd a bucket of one spread out in the next.
    uint64_t hash = (key + level) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    return levels_[level].load()[hash >> (64 - bucket_bits(level))];
}

std::atomic<uint64_t>* SampledBlocks::find(uint64_t key) const {
    if (!may_contain(key)) return nullptr;
    for (size_t level = level_count_; level-- != 0;) {
        for (std::atomic<uint64_t>& slot : bucket_of(key, level)) {
            if (slot.load(std::memory_order_relaxed) == key) return &slot;
        }
    }
    return nullptr;
}

bool SampledBlocks::add_level(size_t level, Arena& memory) {
    const MutexLock lock(mutex_);
    if (level_count_ > level) return true;
    if (level == levels_.size()) return false;
    void* buckets = memory.take(sizeof(Bucket) << bucket_bits(level), Demand::kRequired).address;
    if (buckets == nullptr) return false;
    levels_[level] = static_cast<Bucket*>(buckets);
    ++level_count_;
    return true;
}

// A saturated counter no longer knows how many keys it stands for, and so stays.
void SampledBlocks::count(uint64_t key, int change) {
    for (std::atomic<uint8_t>* counter : {&small_filter_.of(key), &large_filter_.of(key)}) {
        uint8_t seen = *counter;
        while (seen != UINT8_MAX &&
               !counter->compare_exchange_weak(seen, static_cast<uint8_t>(seen + change))) {
        }
    }
}

bool SampledBlocks::add(uint64_t key, Arena& memory) {
    if (find(key) != nullptr) return true;
    while (true) {
        const size_t levels = level_count_;
        for (size_t level = levels; level-- != 0;) {
            for (std::atomic<uint64_t>& slot : bucket_of(key, level)) {
                uint64_t free = 0;
                if (slot.load(std::memory_order_relaxed) == free && slot.compare_exchange_strong(free, key))
                    return count(key, 1), true;
            }
        }
        if (!add_level(levels, memory)) return false;
    }
}

bool SampledBlocks::remove(uint64_t key) {
    std::atomic<uint64_t>* slot = find(key);
    if (uint64_t seen = key; slot == nullptr || !slot->compare_exchange_strong(seen, 0)) return false;
    count(key, -1);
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
