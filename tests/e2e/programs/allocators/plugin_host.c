// Loads and unloads a library with a malloc of its own, again and again.
#include <dlfcn.h>
#include <sys/mman.h>

#include "sandbox.h"

#ifdef PLUGIN
static char arena[1 << 16];
static size_t used;
static void* volatile freed;

#define HIDDEN FRAME __attribute__((visibility("hidden")))
HIDDEN void* malloc(size_t size) { return arena + (used += size) - size; }
HIDDEN void free(void* block) { freed = block; }

__attribute__((constructor)) static void on_load(void) { free(malloc(1000)); }
#else
static int anonymous_code_pages(void) {
    FILE* maps = fopen("/proc/self/maps", "r");
    int count = 0;
    for (char line[512]; fgets(line, sizeof line, maps) != NULL;) {
        unsigned long begin, end, inode;
        char access[8];
        sscanf(line, "%lx-%lx %7s %*s %*s %lu", &begin, &end, access, &inode);
        if (access[2] == 'x' && inode == 0) count += (int)((end - begin) / 4096);
    }
    fclose(maps);
    return count;
}

int main(void) {
#ifdef SANDBOXED
    struct sock_filter steps[] = {LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
                                  LOAD(args[2]), ON(PROT_READ | PROT_WRITE | PROT_EXEC, KILL), ALLOW};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(steps)) == 0);
#endif
    int first = 0;
    for (int round = 0; round < 100; ++round) {
        void* plugin = dlopen("./plugin.so", RTLD_NOW);
        CHECK(plugin != NULL && dlclose(plugin) == 0);
        if (round == 0) first = anonymous_code_pages();
    }
    CHECK(anonymous_code_pages() == first);
    return 0;
}
#endif
