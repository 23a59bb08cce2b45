// A stand-in for a service under a given load. In build 2 sessions are larger, a cache is new, and the
// routing table is smaller.
#include <stdlib.h>

#ifndef BUILD
#define BUILD 1
#endif

#define SITE __attribute__((noinline)) static void

static void* volatile kept;

SITE load_routes(void) { kept = malloc(BUILD == 1 ? 400000 : 300000); }
SITE open_session(void) { kept = malloc(BUILD == 1 ? 512 : 768); }
SITE cache_reply(size_t size) { kept = malloc(size); }
SITE parse_request(size_t size) { free(kept = malloc(size)); }

SITE serve(size_t request) {
    parse_request(100 + request % 900);
    if (request % 10 == 0) open_session();
    if (BUILD == 2 && request % 4 == 0) cache_reply(1000 + request % 3000);
}

int main(int argc, char** argv) {
    const size_t requests = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000;
    load_routes();
    for (size_t request = 0; request < requests; ++request) serve(request);
    return 0;
}
