#include "plugin.h"
#include "target.h"

FRAME void by_runpath(entry_fn* entry) { KEEP(entry(1600)); }
FRAME void by_origin(entry_fn* entry) { KEEP(entry(3200)); }

int main(void) {
    by_runpath(load_plugin("libsearched.so"));
    by_origin(load_plugin("$ORIGIN/plugins/libnamed.so"));
    puts("ok");
}
