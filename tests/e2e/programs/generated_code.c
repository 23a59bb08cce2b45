// Calls malloc from code that it has generated, and names that code in a perf map.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target.h"

// push rbp; mov rbp, rsp; call *rdi; pop rbp; ret
static const unsigned char kCode[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};

FRAME static void called_back(void) { KEEP(malloc(4321)); }
FRAME static void enters(void* code) { ((void (*)(void (*)(void)))code)(called_back); }

int main(int count, char** words) {
    void* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, kCode, sizeof kCode);
    if (count == 2) {
        char path[64];
        snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
        FILE* map = fopen(path, "w");
        fprintf(map, "nonsense\n\n%p %zx %s\r\n", code, sizeof kCode, words[1]);
        fclose(map);
        puts(path);
    }
    enters(code);
}
