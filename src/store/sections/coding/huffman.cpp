#include "store/sections/coding/huffman.hpp"

#include <algorithm>
#include <array>

namespace memreel::store::huffman {
namespace {

constexpr size_t kMaxWords = 256;

// `leaves` are a count times 256 plus a position in `words`, ascending. Counts below `floor` are raised to
// it. Returns the greatest length.
unsigned build_tree(std::span<Word> words, std::span<const uint32_t> leaves, uint32_t floor) {
    // Inner nodes are made in ascending order of weight too, so the lightest is at the front of either list.
    const size_t count = leaves.size();
    std::array<uint32_t, 2 * kMaxWords + 1> weights;
    std::array<uint16_t, 2 * kMaxWords + 1> parents;
    for (size_t leaf = 0; leaf < count; ++leaf)
        weights[leaf] = std::max(leaves[leaf] / uint32_t{kMaxWords}, floor);
    weights[count] = UINT32_MAX;
    const size_t root = 2 * count - 1;
    for (size_t made = count + 1, leaf = 0, inner = made; made <= root; ++made) {
        weights[made] = UINT32_MAX;
        uint32_t weight = 0;
        for (int child = 0; child < 2; ++child) {
            const bool is_leaf = weights[leaf] <= weights[inner];
            const size_t node = is_leaf ? leaf : inner;
            leaf += is_leaf ? 1 : 0;
            inner += is_leaf ? 0 : 1;
            weight += weights[node];
            parents[node] = static_cast<uint16_t>(made);
        }
        weights[made] = weight;
    }
    std::array<uint8_t, 2 * kMaxWords + 1> depths;
    depths[root] = 0;
    for (size_t node = root - 1; node > count; --node) depths[node] = depths[parents[node]] + 1;
    uint8_t longest = 0;
    for (size_t leaf = 0; leaf < count; ++leaf)
        longest = std::max(longest, words[leaves[leaf] % kMaxWords].length = depths[parents[leaf]] + 1);
    return longest;
}

constexpr auto kReversed = [] {
    std::array<uint16_t, 1 << kMaxLength> reversed{};
    for (size_t bits = 1; bits < reversed.size(); ++bits)
        reversed[bits] = static_cast<uint16_t>(reversed[bits / 2] / 2 | bits % 2 << (kMaxLength - 1));
    return reversed;
}();

}  // namespace

void choose_lengths(std::span<Word> words, const uint32_t* counts) {
    if (words.size() == 1) words.front().length = 0;
    if (words.size() <= 1) return;
    std::array<uint32_t, kMaxWords> buffer;
    const std::span leaves = std::span(buffer).first(words.size());
    uint32_t total = 0;
    for (size_t i = 0; i < words.size(); ++i) {
        total += counts[words[i].symbol];
        leaves[i] = static_cast<uint32_t>(counts[words[i].symbol] * kMaxWords + i);
    }
    std::ranges::sort(leaves);
    // Making rare symbols seem less rare shortens the longest words.
    for (uint32_t floor = (total >> kMaxLength) + 1; build_tree(words, leaves, floor) > kMaxLength;)
        floor *= 2;
}

bool assign_bits(std::span<Word> words) {
    // Words are counted as if padded to the greatest length, so that a short one takes up many.
    std::array<uint32_t, kMaxLength + 2> next{};
    for (const Word& word : words) next[word.length + 1] += 1U << (kMaxLength - word.length);
    for (size_t length = 1; length < next.size(); ++length) next[length] += next[length - 1];
    if (next.back() != 1U << kMaxLength) return false;
    for (Word& word : words) {
        word.bits = kReversed[next[word.length]];
        next[word.length] += 1U << (kMaxLength - word.length);
    }
    return true;
}

}  // namespace memreel::store::huffman
