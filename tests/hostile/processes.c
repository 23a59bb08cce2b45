// The life of a process image: how it starts, which limit it sets, and how it ends.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <unistd.h>

#include "hostile.h"

// No script needs more than about a third of this.
enum { ADDRESS_SPACE = 128 << 20 };

const char* own_path;
bool address_space_is_limited;
static bool forked;

// The command that runs a child script in a new image.
typedef struct {
    char seed[24], fuel[12];
    char* arguments[4];
    char** environment;
} Command;

static void prepare(Command* command, Script* script) {
    static char* no_variables[] = {NULL};
    sprintf(command->seed, "%" PRIu64, below(script, UINT64_MAX));
    sprintf(command->fuel, "%d", script->fuel / 2);
    command->arguments[0] = (char*)own_path;
    command->arguments[1] = command->seed;
    command->arguments[2] = command->fuel;
    command->arguments[3] = NULL;
    command->environment = below(script, 4) == 0 ? no_variables : environ;
}

static rlim_t get_limit(int resource) {
    struct rlimit limit;
    CHECK(getrlimit(resource, &limit) == 0);
    return limit.rlim_cur;
}

static void set_limit(int resource, rlim_t value) {
    struct rlimit limit;
    CHECK(getrlimit(resource, &limit) == 0);
    limit.rlim_cur = value;
    CHECK(setrlimit(resource, &limit) == 0);
}

static _Noreturn void execute(const Command* command) {
    // The loader needs descriptors.
    set_limit(RLIMIT_NOFILE, 256);
    execve(own_path, command->arguments, command->environment);
    _exit(98);
}

static void observe_end(Script* script, pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    // Children end with a status below 64. A higher one is a failed CHECK or exec.
    CHECK(!WIFEXITED(status) || WEXITSTATUS(status) < 64);
    observe(script, status);
}

void fork_child(Script* script) {
    Script inner = child_script(script);
    // The child frees and resizes blocks that it inherited.
    for (int i = 0; i < SLOTS; i++) inner.slots[i] = script->slots[i];
    lock_loader();
    const pid_t child = fork();
    unlock_loader();
    if (child == 0) {
        forked = true;
        run_image(&inner);
    }
    churn(script);
    // Some children are left to outlive their parent.
    if (below(script, 8) != 0) observe_end(script, child);
}

static FRAME pid_t vfork_child(const Command* command, bool executes) {
    const pid_t child = vfork();
    if (child == 0 && executes) execute(command);
    if (child == 0) _exit(execv("./missing", command->arguments) == -1 ? 7 : 97);
    return child;
}

void spawn_child(Script* script) {
    Command command;
    prepare(&command, script);
    const uint64_t way = below(script, 4);
    pid_t child;
    if (way == 0) {
        CHECK(execve("./missing", command.arguments, command.environment) == -1 && errno == ENOENT);
        return;
    }
    if (way == 1 && get_limit(RLIMIT_NOFILE) > 3) {
        CHECK(posix_spawn(&child, own_path, NULL, NULL, command.arguments, command.environment) == 0);
    } else {
        child = vfork_child(&command, way != 2);
    }
    churn(script);
    observe_end(script, child);
}

static void maybe_set_limit(Script* script) {
    const uint64_t choice = below(script, 40);
    if (choice == 0) {
        set_limit(RLIMIT_NOFILE, 3);
    } else if (choice == 1) {
        set_limit(RLIMIT_FSIZE, below(script, 2) * 4096);
    } else if (choice == 2) {
        set_limit(RLIMIT_STACK, 1 << 20);
        return;
    } else if (choice <= 4 && !forked) {
        // Each further arena would reserve half of the space. A forked child may have inherited some.
        mallopt(M_ARENA_MAX, 1);
        set_limit(RLIMIT_AS, ADDRESS_SPACE);
        address_space_is_limited = true;
    } else {
        return;
    }
    note_limit();
}

static void print_digest(Script* script) {
    for (int descriptor = 3; descriptor < 12; descriptor++) observe(script, fcntl(descriptor, F_GETFD));
    char line[20];
    CHECK(write(1, line, sprintf(line, "%016" PRIx64 "\n", script->digest)) == 17);
}

static FRAME void exit_handler(void) { keep_block(77); }

void run_image(Script* script) {
    const int fuel = script->fuel;
    begin_image();
    observe(script, script->random);
    maybe_set_limit(script);
    run_script(script);
    print_digest(script);

    const uint64_t ending = below(script, 10);
    // A forked child's only thread may be in a fiber, where it cannot exit.
    if (ending == 0 && !forked) pthread_exit(NULL);
    if (below(script, 3) == 0) start_noise();
    if (ending == 1) abort();
    if (ending == 2) kill(getpid(), SIGKILL);
    if (ending == 3) *(volatile int*)below(script, 1) = 0;
    if (ending == 4) _exit((int)below(script, 64));
    if (ending <= 6 && fuel > 0) {
        Command command;
        script->fuel = fuel;
        prepare(&command, script);
        execute(&command);
    }
    CHECK(atexit(exit_handler) == 0);
    exit((int)below(script, 64));
}
