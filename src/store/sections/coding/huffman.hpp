#pragma once

#include <cstdint>
#include <span>

namespace memreel::store::huffman {

inline constexpr unsigned kMaxLength = 11;

// The bits that stand for a symbol, with the first of them lowest. A symbol that is alone needs none.
struct Word {
    uint8_t symbol;
    uint8_t length;
    uint16_t bits;
};

// Sets the lengths, given how often each of up to 256 symbols occurs. Each of `words` must occur.
void choose_lengths(std::span<Word> words, const uint32_t* counts);

// Sets the bits of the canonical code, for words in the order of their symbols. Returns false unless the
// lengths make a complete code, in which any run of bits begins with exactly one word.
bool assign_bits(std::span<Word> words);

}  // namespace memreel::store::huffman
