#pragma once

#include <optional>

#include "collector/image/size_limit.hpp"
#include "collector/rings/shared_rings.hpp"
#include "collector/translate/translator.hpp"

namespace memreel::collector {

// Moves the records of one image from its rings into its trace, in rounds.
//
//   begin_round    reads the ticket counter, then each ring's head, then the clock
//   finish_round   merges the records below that ticket, and translates them batch by batch
//
//   tickets    1  2  3  4  5 | 6  7          the counter stood at 6
//   ring A     1     3       | 6             6 is visible, but waits for the next round
//   ring B        2     .    |               4 is taken, but not yet published
//   ring C                 5 |    7          the round is 1 2 3 5
//
// Leaving out 4 is safe: its thread has not returned from the hook, so nothing can depend on it yet. Taking 6
// would not be: it may depend on a record that was published after that ring's head was read.
//
// A round thus holds every record that was published before it began. So one round after the program has
// stopped or died takes all that it did, and only then is the trace complete.
class Drain {
public:
    Drain(SharedRings& rings, Clock& clock, ingest::Ingest& ingest, CodeMap& code,
          std::optional<ForkPoint> inherited, Translator::Listener listener,
          std::optional<uint64_t> max_bytes);

    // The two halves are apart so that a paused program can be resumed between them: what it does from then
    // on belongs to the next round.
    void begin_round();
    void finish_round();
    void run_round() {
        begin_round();
        finish_round();
    }

    // The trace has reached its size limit, and takes no more.
    bool is_full() const { return full_; }
    // Whether a section of this size would leave the trace within it.
    bool has_room_for(uint64_t bytes) const;
    Translator& translator() { return translator_; }
    const Translator& translator() const { return translator_; }

private:
    // How long the program has waited for room in its rings.
    struct Stalls {
        Ticks measured = 0;
        Ticks total = 0;
        bool are_long = false;  // since they were measured before
    };

    void check_size();
    bool gains_from_threads();

    SharedRings& rings_;
    Clock& clock_;
    ingest::Ingest& ingest_;
    RingMerger merger_;
    Translator translator_;
    std::optional<SizeLimit> size_limit_;
    Stalls stalls_;
    bool full_ = false;
};

}  // namespace memreel::collector
