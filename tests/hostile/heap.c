// The blocks that the ledger counts. They come only from functions whose names begin with `counted_`.
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hostile.h"

// MIN_SIZE is large enough for `--sample 1` to keep every block.
enum { MAX_IMAGES = 255, MAILBOXES = 8, MIN_SIZE = 48 };

typedef struct {
    int64_t pid;
    _Atomic int64_t live_bytes;
} Account;

// All processes share it as a file, which tests/e2e/hostile_support.py reads afterwards.
typedef struct {
    _Atomic int64_t images;
    _Atomic int64_t limits;
    Account accounts[MAX_IMAGES];
} Ledger;

struct Block {
    size_t size;
    Account* owner;
};

static Ledger* ledger;
static Account* account;

void open_ledger(void) {
    const int file = open("ledger", O_RDWR);
    ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(ledger != MAP_FAILED && close(file) == 0);
}

void begin_image(void) {
    const int64_t index = ledger->images++;
    CHECK(index < MAX_IMAGES);
    account = &ledger->accounts[index];
    account->pid = getpid();
}

void note_limit(void) { ledger->limits++; }

static Block* credit(Block* block, size_t size) {
    CHECK(block != NULL && malloc_usable_size(block) >= size);
    *block = (Block){size, account};
    account->live_bytes += (int64_t)size;
    return block;
}

// A forked child does not count the blocks that it inherited.
static void debit(const Block* block) {
    if (block != NULL && block->owner == account) account->live_bytes -= (int64_t)block->size;
}

static FRAME Block* counted_allocate(size_t size, uint64_t way) {
    void* block = NULL;
    if (way == 0) {
        block = calloc(1, size);
    } else if (way == 1) {
        block = memalign(256, size);
    } else if (way == 2) {
        CHECK(posix_memalign(&block, 64, size) == 0);
    } else {
        block = malloc(size);
    }
    return credit(block, size);
}

static FRAME Block* counted_resize(Block* block, size_t size) {
    debit(block);
    return credit(realloc(block, size), size);
}

static void release(Block* block) {
    debit(block);
    errno = EDOM;
    free(block);
    CHECK(*(volatile int*)&errno == EDOM);
}

void keep_block(size_t size) { KEEP(counted_allocate(MIN_SIZE + size, 3)); }

// The rare large blocks have mappings of their own, and make peaks.
static size_t some_size(Script* script) {
    const bool large = below(script, 64) == 0 && !address_space_is_limited;
    return MIN_SIZE + below(script, large ? 4 << 20 : 600);
}

void churn(Script* script) {
    // The rare long runs fill a ring.
    for (uint64_t left = below(script, below(script, 32) == 0 ? 4000 : 40); left > 0; left--) {
        Block** slot = &script->slots[below(script, SLOTS)];
        const size_t size = some_size(script);
        const uint64_t way = below(script, 8);
        if (way == 7) {
            CHECK(realloc(*slot, PTRDIFF_MAX - size) == NULL && errno == ENOMEM);
        } else if (way >= 5) {
            *slot = counted_resize(*slot, size);
        } else {
            release(*slot);
            *slot = way == 4 ? NULL : counted_allocate(size, way);
        }
    }
}

// Passes blocks between threads. Which block a thread gets is a matter of chance, so it observes nothing.
void trade_blocks(Script* script) {
    static Block* _Atomic mailboxes[MAILBOXES];
    for (uint64_t left = below(script, 300); left > 0; left--) {
        Block* block = atomic_exchange(&mailboxes[below(script, MAILBOXES)], NULL);
        block = counted_resize(block, MIN_SIZE + below(script, 3000));
        release(atomic_exchange(&mailboxes[below(script, MAILBOXES)], block));
    }
}

// Gives the recorder events without entering malloc, so it is safe in any signal handler.
void map_and_unmap(void) { CHECK(munmap(map_stack(), STACK_SIZE) == 0); }

void* map_stack(void) {
    void* stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stack != MAP_FAILED);
    return stack;
}
