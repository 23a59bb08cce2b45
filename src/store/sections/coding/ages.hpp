#pragma once

// Few blocks have a birth that differs from `placed`, so two columns list only those: how many positions were
// skipped, and the age, which is `placed - birth`. A moved block keeps the birth of the one released just
// before it, so an age of 0 stands for the birth at the previous position.

#include "model/row.hpp"
#include "store/sections/coding/column_set.hpp"

namespace memreel::store {

inline constexpr size_t kAgeColumns = 2;

class AgeWriter {
public:
    AgeWriter(ColumnSetWriter& out, size_t first_column) : out_(out), column_(first_column) {}

    // Only for a block whose birth differs from `placed`.
    void add(size_t position, const Block& block, Step previous_birth) {
        out_.put(column_, static_cast<uint32_t>(position - std::exchange(next_, position + 1)));
        out_.put_wide(column_ + 1, block.birth == previous_birth ? 0 : block.placed - block.birth);
    }

private:
    ColumnSetWriter& out_;
    size_t column_;
    size_t next_ = 0;
};

class AgeReader {
public:
    AgeReader(ColumnSetReader& in, size_t first_column) : in_(in), column_(first_column) { find_next(0); }

    // Ask this for each position in turn, and then for the birth if it holds.
    bool has_age(size_t position) const { return position == next_; }
    Step birth(Step placed, Step previous_birth) {
        const uint64_t age = in_.get_wide(column_ + 1);
        const Step birth = age == 0 ? previous_birth : placed - age;
        if (birth > placed) ByteReader::malformed();
        find_next(next_ + 1);
        return birth;
    }

private:
    void find_next(size_t from) { next_ = in_.remaining(column_) == 0 ? SIZE_MAX : from + in_.get(column_); }

    ColumnSetReader& in_;
    size_t column_;
    size_t next_ = 0;
};

}  // namespace memreel::store
