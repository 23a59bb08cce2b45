#include <string.h>

#include "target.h"

FRAME void keep_line(const char* line) { KEEP(strdup(line)); }
FRAME void scratch_copy(const char* line) { free(strdup(line)); }

int main(int argc, char** argv) {
    for (int i = 1; i < argc; i++) printf("[%s]", argv[i]);
    printf(" %s\n", getenv("TARGET_MARK"));
    char line[256];
    while (fgets(line, sizeof line, stdin)) {
        keep_line(line);
        scratch_copy(line);
        fputs(line, stdout);
    }
    return 3;
}
