#include "target.h"

FRAME void* chain_leaf(void) { return malloc(48); }
FRAME void* chain_lower(void) { return chain_leaf(); }
FRAME void* chain_middle(void) { return chain_lower(); }
FRAME void* chain_upper(void) { return chain_middle(); }

/* Identical code: below main, their stacks differ in one return address only. */
FRAME void* castor_caller(void) { return chain_upper(); }
FRAME void* pollux_caller(void) { return chain_upper(); }
FRAME void* helen_caller(void) { return chain_upper(); }

int main(void) {
    static void* (*const volatile turns[])(void) = {castor_caller, pollux_caller, castor_caller, helen_caller,
                                                    castor_caller, castor_caller, pollux_caller};
    for (int i = 0; i < 7000; i++) {
        void* p = turns[i % 7]();
        if (turns[i % 7] == helen_caller) free(p);
    }
    puts("ok");
}
