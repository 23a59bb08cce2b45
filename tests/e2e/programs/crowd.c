// Usage: crowd N. Starts N children that each hold 777 bytes, makes the file `ready`, and lets them go at the
// end of its input. Each then allocates 333 bytes more.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void* volatile kept;

__attribute__((noinline)) void before_sleep(void) { kept = malloc(777); }
__attribute__((noinline)) void after_sleep(void) { kept = malloc(333); }

int main(int argc, char** argv) {
    int started[2];
    char byte = 0;
    if (argc != 2 || pipe(started) != 0) return 2;
    for (int i = 0; i < atoi(argv[1]); ++i) {
        const pid_t child = fork();
        if (child < 0) return perror("fork"), 1;
        if (child == 0) {
            before_sleep();
            if (write(started[1], "", 1) != 1 || read(0, &byte, 1) != 0) _exit(1);
            after_sleep();
            _exit(0);
        }
        if (read(started[0], &byte, 1) != 1) return 1;
    }
    close(open("ready", O_CREAT | O_WRONLY, 0644));
    for (int status = 0; wait(&status) > 0;) {
        if (status != 0) return 1;
    }
    return 0;
}
