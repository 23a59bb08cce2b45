// Locks its memory, and prints how many KiB count against the limit for that.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "target.h"

int main(void) {
    FILE* status = fopen("/proc/self/status", "r");
    CHECK(status != NULL && mlockall(MCL_CURRENT) == 0);
    char line[256];
    while (fgets(line, sizeof line, status) != NULL) {
        if (strncmp(line, "VmLck:", 6) == 0) fputs(line + 6, stdout);
    }
}
