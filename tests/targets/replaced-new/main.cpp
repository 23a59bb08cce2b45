#include <new>

#include "target.h"

static int news, deletes;

FRAME void* operator new(size_t size) { return news++, malloc(size); }
FRAME void operator delete(void* block) noexcept { deletes++, free(block); }

FRAME void kept_array() { KEEP(new char[230]); }
FRAME void kept_nothrow() { KEEP(new (std::nothrow) char[460]); }

FRAME void all_released() {
    operator delete(operator new(10), 10);
    operator delete[](operator new[](20));
    operator delete[](operator new[](30), 30);
    operator delete(operator new(40, std::nothrow), std::nothrow);
    operator delete[](operator new[](50, std::nothrow), std::nothrow);
}

int main() {
    news = deletes = 0;
    kept_array(), kept_nothrow(), all_released();
    CHECK(news == 7 && deletes == 5);
    puts("ok");
}
