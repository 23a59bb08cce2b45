#include <unistd.h>

#include "plugin.h"
#include "target.h"

FRAME void host_keeps(entry_fn* entry) { KEEP(entry(1900)); }

int main(void) {
    CHECK(!chdir("plugins"));
    entry_fn* entry = load_plugin("./libplugin.so");
    CHECK(!chdir("/"));
    host_keeps(entry);
    puts("ok");
}
