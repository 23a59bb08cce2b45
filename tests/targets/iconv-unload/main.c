#include <iconv.h>
#include <link.h>

#include "plugin.h"
#include "target.h"

static int read_unloads(struct dl_phdr_info* info, size_t size, void* unloads) {
    (void)size;
    *(unsigned long long*)unloads = info->dlpi_subs;
    return 1;
}

FRAME void host_keeps(entry_fn* entry) { KEEP(entry(2700)); }

int main(void) {
    // The first four allocate in their own code. An idle module goes after a few other conversions.
    const char* charsets[] = {"UTF-16", "UTF-32", "UNICODE", "ISO-2022-JP",
                              "KOI8-R", "CP1251", "CP1252",  "CP850"};
    for (int i = 0; i < 24; i++) {
        iconv_t converter = iconv_open(charsets[i % 8], "UTF-8");
        CHECK(converter != (iconv_t)-1 && !iconv_close(converter));
    }
    unsigned long long unloads = 0;
    dl_iterate_phdr(read_unloads, &unloads);
    CHECK(unloads > 0);
    host_keeps(load_plugin("./libplugin.so"));
    puts("ok");
}
