// Actions that are hard on an unwinder: deep and uneven frames, fibers, and code that comes and goes.
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "hostile.h"

typedef struct {
    ucontext_t context, caller;
    Script script;
    void* stack;
    bool finished;
} Fiber;

static FRAME void descend(Script* script, uint64_t depth) {
    KEEP(alloca(below(script, 100)));
    if (depth == 0) {
        run_script(script);
    } else {
        descend(script, depth - 1);
        if (below(script, 32) == 0) keep_block(depth);
    }
}

void recurse(Script* script) {
    Script inner = child_script(script);
    descend(&inner, below(script, 300));
    observe(script, inner.digest);
}

static FRAME void fiber_main(Fiber* fiber) {
    for (uint64_t left = 1 + below(&fiber->script, 3); left > 0; left--) {
        churn(&fiber->script);
        CHECK(swapcontext(&fiber->context, &fiber->caller) == 0);
    }
    run_script(&fiber->script);
    fiber->finished = true;
}

static void resume(Fiber* fiber) { CHECK(swapcontext(&fiber->caller, &fiber->context) == 0); }

static void* start_fiber(void* argument) {
    Fiber* fiber = argument;
    fiber->stack = map_stack();
    CHECK(getcontext(&fiber->context) == 0);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_SIZE};
    fiber->context.uc_link = &fiber->caller;
    // On 64-bit machines, glibc passes a whole pointer.
    makecontext(&fiber->context, (void (*)(void))fiber_main, 1, fiber);
    resume(fiber);
    return NULL;
}

static void finish_fiber(Script* script, Fiber* fiber) {
    while (!fiber->finished) {
        churn(script);
        resume(fiber);
    }
    observe(script, fiber->script.digest);
    CHECK(munmap(fiber->stack, STACK_SIZE) == 0);
}

void run_fiber(Script* script) {
    Fiber fiber = {.script = child_script(script)};
    start_fiber(&fiber);
    finish_fiber(script, &fiber);
}

// The fiber begins on another thread, and outlives both that thread and its stack.
void move_fiber(Script* script) {
    Fiber fiber = {.script = child_script(script)};
    void* stack = map_stack();
    pthread_t creator;
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstack(&attributes, stack, STACK_SIZE) == 0);
    CHECK(pthread_create(&creator, &attributes, start_fiber, &fiber) == 0 &&
          pthread_join(creator, NULL) == 0);
    CHECK(munmap(stack, STACK_SIZE) == 0);
    finish_fiber(script, &fiber);
}

// glibc does not allow a fork in the middle of another thread's dlopen.
static pthread_mutex_t loader = PTHREAD_MUTEX_INITIALIZER;
void lock_loader(void) { pthread_mutex_lock(&loader); }
void unlock_loader(void) { pthread_mutex_unlock(&loader); }

// The two plugins tend to land at the same address, with frames of different sizes.
void call_plugin(Script* script) {
    const char* name = below(script, 2) == 0 ? "libsmall-frame.so" : "liblarge-frame.so";
    const int flags = below(script, 4) == 0 ? RTLD_NOW | RTLD_DEEPBIND : RTLD_LAZY;
    lock_loader();
    void* plugin = dlopen(name, flags);
    unlock_loader();
    observe(script, plugin != NULL);
    if (plugin == NULL) return;
    void (*call_back)(void (*)(Script*), Script*) = dlsym(plugin, "call_back");
    call_back(churn, script);
    lock_loader();
    CHECK(dlclose(plugin) == 0);
    unlock_loader();
}
