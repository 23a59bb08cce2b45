#include "target.h"

void gcc_bare(size_t size), gcc_guarded(size_t size), clang_bare(size_t size), clang_framed(size_t size);

int main(void) {
    for (int i = 0; i < 3; i++) gcc_bare(100), gcc_guarded(200), clang_bare(300), clang_framed(400);
    puts("ok");
}
