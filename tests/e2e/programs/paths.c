// Allocates at the end of paths of left and right turns: by turns the same few in a loop, and random ones.
// A block's size spells its path, a bit for each turn after a leading 1.
#include "target.h"

enum { kMostTurns = 11, kPhases = 5, kPhaseBlocks = 30000 };

static INLINED void turn(unsigned path, int left_to_go);

FRAME static void left(unsigned path, int left_to_go) { turn(path, left_to_go); }
FRAME static void right(unsigned path, int left_to_go) { turn(path, left_to_go); }

static INLINED void turn(unsigned path, int left_to_go) {
    if (left_to_go == 0) {
        KEEP(malloc(path));
    } else {
        (path >> (left_to_go - 1) & 1 ? right : left)(path, left_to_go - 1);
    }
    KEEP(0);
}

int main(void) {
    for (int phase = 0; phase < kPhases; ++phase) {
        for (int block = 0; block < kPhaseBlocks; ++block) {
            if (phase % 2 == 0 && block % 7 == 0) srand(phase + 1);
            const int turns = 1 + rand() % kMostTurns;
            turn(1U << turns | (rand() & ((1U << turns) - 1)), turns);
        }
    }
}
