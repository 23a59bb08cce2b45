// A program that derives its behaviour from a seed, and keeps a ledger of its own live blocks.
//
// A Script is a seeded run of actions on one thread. An action may start further scripts, with less fuel, on
// other threads, fibers and processes. How they interleave is left to chance, but what each one does and
// observes depends on its seed alone. All observations go into a digest, which each process prints as it
// ends.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "target.h"

enum { SLOTS = 16, STACK_SIZE = 256 << 10 };

typedef struct Block Block;

typedef struct {
    uint64_t random;
    uint64_t digest;
    int fuel;
    Block* slots[SLOTS];
} Script;

// script.c
Script new_script(uint64_t seed, int fuel);
Script child_script(Script* parent);
uint64_t below(Script* script, uint64_t bound);
void observe(Script* script, uint64_t value);
void run_script(Script* script);

// heap.c
void open_ledger(void);
void begin_image(void);
void note_limit(void);
void keep_block(size_t size);
void churn(Script* script);
void trade_blocks(Script* script);
void map_and_unmap(void);
void* map_stack(void);

// threads.c
void start_threads(Script* script);
void stop_the_world(Script* script);
void start_noise(void);

// stacks.c
void recurse(Script* script);
void run_fiber(Script* script);
void move_fiber(Script* script);
void call_plugin(Script* script);
void lock_loader(void);
void unlock_loader(void);

// signals.c
void handle_signal(Script* script);
void churn_under_timer(Script* script);
void install_handlers(void);

// processes.c
extern const char* own_path;
extern bool address_space_is_limited;
void fork_child(Script* script);
void spawn_child(Script* script);
_Noreturn void run_image(Script* script);
