#pragma once

// The times and the threads of a chunk's rows. Each has a part of its own, which lists only the changes.

#include <span>
#include <string>
#include <vector>

#include "model/row.hpp"
#include "store/file/framing.hpp"

namespace memreel::store {

// What a thread does next follows from what it did before, and not from the rows of others in between. So
// each thread has a *lane*, with predictions of its own. Beyond this many, threads share lanes.
inline constexpr size_t kMaxLanes = 256;

// Rows of one thread that follow each other.
struct Turn {
    uint32_t end;  // the position after its last row
    ThreadId thread;
    uint32_t lane;
};

struct Turns {
    std::vector<Turn> turns;
    std::vector<uint32_t> lane_rows;  // how many rows each lane has
};

struct EncodedStamps {
    PackedPart times;
    PackedPart threads;
};

// Also lists the turns.
EncodedStamps encode_stamps(std::span<const Row> rows, Turns& turns);

// Gives the time of one row after another.
class RowTimes {
public:
    // The result is valid until this thread decodes times again.
    static RowTimes decode(std::string part, size_t rows, Ticks first, Ticks last);

    // Changes of time come at random, so this has no branch.
    Ticks of(size_t position) {
        const Ticks time = next_->time;
        next_ += next_->last_position == position ? 1 : 0;
        return time;
    }

private:
    struct Stretch {
        Ticks time;
        size_t last_position;
    };

    explicit RowTimes(const Stretch* first) : next_(first) {}

    const Stretch* next_;
};

void decode_turns(std::string part, size_t rows, Turns& turns);

}  // namespace memreel::store
