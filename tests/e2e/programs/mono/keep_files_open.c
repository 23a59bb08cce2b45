// Mono's AOT profiler closes its file twice at exit. The abort that follows can hang in Mono's crash handler,
// which allocates while malloc's lock is held. With this preloaded, closing a file only flushes it.
#include <stdio.h>

int fclose(FILE* file) { return fflush(file); }
