#include <unistd.h>

#include "target.h"

FRAME void first_image(void) { KEEP(malloc(1200)); }
FRAME void second_image(void) { KEEP(malloc(3400)); }
FRAME void third_image(void) { KEEP(malloc(5600)); }
FRAME void scratch_work(void) { free(malloc(780)); }

int main(int argc, char** argv) {
    scratch_work();
    if (argc == 1) {
        CHECK(getenv("TARGET_MARK"));
        first_image();
        execve(argv[0], (char*[]){argv[0], "2", NULL}, (char*[]){NULL});
    } else if (argc == 2) {
        CHECK(!getenv("TARGET_MARK"));
        second_image();
        clearenv();
        execv(argv[0], (char*[]){argv[0], "2", "3", NULL});
    } else {
        third_image();
        puts("ok");
        return 0;
    }
    return 1;
}
