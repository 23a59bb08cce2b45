// A program to attach to. It does what each line of its input says, and answers with a line.

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target.h"

enum { kOldBlocks = 100, kHooked = 5, kEntryBytes = 16 };

static void* old_blocks[kOldBlocks];
static void* volatile kept[4096];
static size_t kept_count;
// Taken before any attach, so no change of a table in the program reaches them.
static void* (*volatile saved_malloc)(size_t);
static void (*volatile saved_free)(void*);
static const void* hooked[kHooked];
static char entries[kHooked][kEntryBytes];

static void keep(void* block) { kept[kept_count++] = block; }

FRAME void hold_block(size_t size) {
    saved_free(saved_malloc(size));
    keep(saved_malloc(size));
}

// 2,800 bytes stay, and each is counted once although these functions call each other.
FRAME void use_each_function(void) {
    void* aligned = NULL;
    keep(calloc(10, 10));
    keep(realloc(NULL, 200));
    keep(realloc(malloc(1), 300));
    keep(memalign(8, 400));
    keep(aligned_alloc(64, 512));
    keep(posix_memalign(&aligned, 16, 588) == 0 ? aligned : NULL);
    keep(valloc(690));
    keep(strdup("123456789"));
}

// 3,000 bytes stay, if the allocator has such functions.
FRAME void use_extensions(void) {
    void* (*mallocx)(size_t, int) = dlsym(RTLD_DEFAULT, "mallocx");
    void* (*allocate)(size_t) = dlsym(RTLD_DEFAULT, "mi_zalloc") ?: dlsym(RTLD_DEFAULT, "tc_malloc");
    void* (*new_block)(size_t) = dlsym(RTLD_DEFAULT, "_Znwm");
    void (*delete_block)(void*, size_t) = dlsym(RTLD_DEFAULT, "_ZdlPvm");
    keep(mallocx != NULL ? mallocx(1000, 0) : allocate(1000));
    delete_block(new_block(64), 64);
    keep(new_block(2000));
}

// 6,400,000 bytes stay. A sampled call that the allocator passed on to malloc could be counted twice.
FRAME void hold_many(void) {
    static void* volatile list;
    for (int i = 0; i < 100000; ++i) {
        void** block = realloc(NULL, 64);
        *block = list;
        list = block;
    }
}

FRAME void lose_block(void) {
    void* volatile block = malloc(7777);
    block = NULL;
    (void)block;
}

FRAME void map_pages(void) { keep(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); }

// glibc frees a thread's cached blocks once more when it ends.
FRAME void* work_in_thread(void* result) {
    hold_block(500);
    return result;
}

static void* wait_for_ever(void* result) {
    while (pause() != 0) {
    }
    return result;
}

static int are_entries_intact(void) {
    for (int i = 0; i < kHooked; ++i) {
        if (memcmp(entries[i], hooked[i], kEntryBytes) != 0) return 0;
    }
    return 1;
}

static int kill_for_call(int number) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {4, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

static int has_succeeded(pid_t child) {
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

// The child does what is left of the input until `leave`, while its parent waits.
static int obey_in_child(void) {
    const pid_t child = fork();
    if (child == 0) prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    return child == 0 || has_succeeded(child);
}

static int spawn_self(char* program) {
    pid_t child = 0;
    return posix_spawn(&child, program, NULL, NULL, (char*[]){program, "child", NULL}, environ) == 0 &&
           has_succeeded(child);
}

static int obey(const char* command, size_t number, char* program) {
    pthread_t thread;
    if (strcmp(command, "hold") == 0) return hold_block(number), 1;
    if (strcmp(command, "spike") == 0) return saved_free(memset(saved_malloc(number), 1, number)), 1;
    if (strcmp(command, "each") == 0) return use_each_function(), 1;
    if (strcmp(command, "extensions") == 0) return use_extensions(), 1;
    if (strcmp(command, "many") == 0) return hold_many(), 1;
    if (strcmp(command, "lose") == 0) return lose_block(), 1;
    if (strcmp(command, "map") == 0) return map_pages(), 1;
    if (strcmp(command, "thread") == 0)
        return pthread_create(&thread, NULL, work_in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0;
    if (strcmp(command, "park") == 0) return pthread_create(&thread, NULL, wait_for_ever, NULL) == 0;
    if (strcmp(command, "intact") == 0) return are_entries_intact();
    if (strcmp(command, "fork") == 0) return obey_in_child();
    if (strcmp(command, "spawn") == 0) return spawn_self(program);
    if (strcmp(command, "forbid_socket") == 0) return kill_for_call(SYS_socket);
    if (strcmp(command, "forbid_reboot") == 0) return kill_for_call(SYS_reboot);
    if (strcmp(command, "undumpable") == 0) return prctl(PR_SET_DUMPABLE, 0) == 0;
    if (strcmp(command, "leave") == 0) exit((int)number);
    if (strcmp(command, "free_old") != 0) return 0;
    for (int i = 0; i < kOldBlocks; ++i) free(old_blocks[i]);
    return 1;
}

int main(int count, char** arguments) {
    // Where Yama is on, only an ancestor could attach otherwise.
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    saved_malloc = malloc;
    saved_free = free;
    if (count > 1) return hold_block(4444), 0;
    const char* names[kHooked] = {"malloc", "free", "realloc", "mmap", "execve"};
    for (int i = 0; i < kHooked; ++i)
        memcpy(entries[i], hooked[i] = dlsym(RTLD_DEFAULT, names[i]), kEntryBytes);
    for (int i = 0; i < kOldBlocks; ++i) old_blocks[i] = malloc(1000);
    setlinebuf(stdout);
    puts("yes");
    char line[64];
    while (fgets(line, sizeof line, stdin) != NULL) {
        const char* command = strtok(line, " \n");
        const char* number = strtok(NULL, "\n");
        puts(obey(command, number != NULL ? strtoul(number, NULL, 10) : 0, arguments[0]) ? "yes" : "no");
    }
    return 0;
}
