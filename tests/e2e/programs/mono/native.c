// What the C# programs call through P/Invoke.

#include <memreel/memreel.h>
#include <stdlib.h>

void* volatile last_leak;

void native_leak(int size) { last_leak = malloc(size); }

void native_mark(const char* name) { memreel_mark(name); }

void native_call_back(void (*callback)(void)) { callback(); }
