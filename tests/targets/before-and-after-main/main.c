#include "target.h"

extern void* early_block;

FRAME void resized_in_main(void) { KEEP(realloc(early_block, 4400)); }
FRAME void at_exit_keeps(void) { KEEP(malloc(330)); }
__attribute__((destructor)) FRAME void destructor_keeps(void) { KEEP(malloc(550)); }

int main(void) {
    resized_in_main();
    CHECK(!atexit(at_exit_keeps));
    puts("ok");
}
