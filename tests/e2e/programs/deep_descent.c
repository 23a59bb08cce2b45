// Recurses as deep as its argument says by an irregular path, and keeps a block at each level.
#include "target.h"

static void descend(int depth);

FRAME static void left(int depth) {
    KEEP(malloc(16));
    descend(depth - 1);
}
FRAME static void right(int depth) {
    KEEP(malloc(16));
    descend(depth - 1);
}

static INLINED void descend(int depth) {
    if (depth > 0) rand() % 2 ? left(depth) : right(depth);
}

int main(int count, char** words) { descend(atoi(words[1])); }
