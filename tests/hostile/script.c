// Usage: hostile SEED [FUEL]. Needs the zeroed file `ledger` in its working folder, and the plugins beside
// it.
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#include "hostile.h"

static uint64_t mix(uint64_t value) {
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
    value = (value ^ value >> 29) * 0x9e3779b97f4a7c15;
    return value ^ value >> 32;
}

Script new_script(uint64_t seed, int fuel) { return (Script){.random = mix(seed), .fuel = fuel}; }

Script child_script(Script* parent) { return new_script(below(parent, UINT64_MAX), parent->fuel / 2); }

uint64_t below(Script* script, uint64_t bound) { return mix(++script->random) % bound; }

void observe(Script* script, uint64_t value) { script->digest = mix(script->digest + value + 1); }

static void observe_signal_mask(Script* script) {
    sigset_t mask;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
    for (int number = 1; number < 32; number++) observe(script, sigismember(&mask, number));
}

void run_script(Script* script) {
    static void (*const actions[])(Script*) = {
        churn,         trade_blocks,   recurse,       run_fiber,         move_fiber,
        call_plugin,   call_plugin,    handle_signal, churn_under_timer, start_threads,
        start_threads, stop_the_world, fork_child,    spawn_child,
    };
    churn(script);
    while (script->fuel > 0) {
        script->fuel--;
        actions[below(script, sizeof actions / sizeof *actions)](script);
        observe_signal_mask(script);
    }
}

int main(int argc, char** argv) {
    CHECK(argc > 1);
    own_path = argv[0];
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_AS, &limit) == 0);
    address_space_is_limited = limit.rlim_cur != RLIM_INFINITY;
    if (address_space_is_limited) mallopt(M_ARENA_MAX, 1);
    open_ledger();
    install_handlers();
    Script script = new_script(strtoull(argv[1], NULL, 10), argc > 2 ? atoi(argv[2]) : 6);
    run_image(&script);
}
