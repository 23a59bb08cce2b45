// Debian has no C++ runtime for musl. With -DRUNTIME this is a stand-in for one, and else a program that uses
// it.
#include "target.h"

#ifdef RUNTIME
extern "C" void __cxa_throw() {}
void* operator new(size_t size) { return malloc(size); }
void operator delete(void* block, size_t) noexcept { free(block); }
#else
struct Widget {
    char bytes[123];
};

static FRAME Widget* make_widget() { return new Widget; }

int main() {
    delete make_widget();
    KEEP(make_widget());
}
#endif
