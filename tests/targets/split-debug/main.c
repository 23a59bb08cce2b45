#include "target.h"

static FRAME void* hidden_inner(size_t size) { return malloc(size); }
static INLINED void hidden_inlined(void) { KEEP(hidden_inner(8100)); }
static FRAME void hidden_outer(void) {
    hidden_inlined();
    KEEP(hidden_inner(90));
}
static FRAME void hidden_tidy(void) { free(hidden_inner(700)); }

int main(void) {
    hidden_outer();
    hidden_tidy();
    puts("ok");
}
