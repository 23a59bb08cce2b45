#pragma once

#include <string>

#include "ring/record.hpp"

namespace memreel::collector {

[[noreturn]] void throw_overwritten();

// One record, in place on its ring. The program can change it at any time, so its length is a copy
// and every other word may be read only through that length.
struct RecordView {
    const ring::Word* words;
    uint64_t end_position;
    uint32_t ring;
    uint16_t length;
    ring::Kind kind;

    ring::Word clock() const { return words[1]; }
    uint32_t stack() const { return ring::stack_of(words[1]); }
    size_t fields() const { return length - ring::kHeaderWords; }

    ring::Word operator[](size_t field) const {
        if (field >= fields()) [[unlikely]] {
            throw_overwritten();
        }
        return words[ring::kHeaderWords + field];
    }

    // The text that starts at `field`, which is moved past it.
    std::string take_text(size_t& field, size_t limit = ring::kMaxTextBytes) const {
        const size_t bytes = (*this)[field];
        if (bytes > limit || field + ring::text_words(bytes) > fields()) throw_overwritten();
        std::string text(reinterpret_cast<const char*>(words + ring::kHeaderWords + field + 1), bytes);
        field += ring::text_words(bytes);
        return text;
    }
    std::string text(size_t field) const { return take_text(field); }
};

}  // namespace memreel::collector
