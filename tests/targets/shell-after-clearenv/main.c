#include <string.h>
#include <unistd.h>

#include "target.h"

FRAME void in_system(void) { KEEP(malloc(1500)); }
FRAME void in_popened(void) { KEEP(malloc(2500)); }

int main(int argc, char** argv) {
    if (argc > 1) {
        CHECK(!getenv("TARGET_MARK"));
        argv[1][0] == 's' ? in_system() : in_popened();
        return argv[1][0] == 's' ? 4 : puts("child") < 0;
    }
    clearenv();
    int status = system("./prog s");
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 4);

    char line[16];
    FILE* pipe = popen("./prog p", "r");
    CHECK(pipe && fgets(line, sizeof line, pipe) && !strcmp(line, "child\n") && pclose(pipe) == 0);
    CHECK(!environ || !environ[0]);
    puts("ok");
}
