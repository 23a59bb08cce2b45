#include "target.h"

void* switches_back(size_t size);

FRAME void calls_assembly(void) { KEEP(switches_back(880)); }

int main(void) {
    calls_assembly();
    puts("ok");
}
