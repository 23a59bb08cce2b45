#include "plugin.h"
#include "target.h"

FRAME void host_keeps(entry_fn* entry) { KEEP(entry(2100)); }

int main(void) {
    host_keeps(load_plugin("./libplugin.so"));
    puts("ok");
}
