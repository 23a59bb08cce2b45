// The recorder's own copies, which it does not export. Those of the program may be a sanitizer's, which
// allocates before it can serve them.

#include <cstddef>

namespace {

using Byte = unsigned char;

}  // namespace

extern "C" {

void* memcpy(void* to, const void* from, size_t size) noexcept {
    void* next = to;
    asm volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
    return to;
}

void* memmove(void* to, const void* from, size_t size) noexcept {
    if (reinterpret_cast<size_t>(to) - reinterpret_cast<size_t>(from) >= size) return memcpy(to, from, size);
    while (size-- != 0) static_cast<Byte*>(to)[size] = static_cast<const Byte*>(from)[size];
    return to;
}

void* memset(void* to, int byte, size_t size) noexcept {
    void* next = to;
    asm volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(byte) : "memory");
    return to;
}

int memcmp(const void* left, const void* right, size_t size) noexcept {
    for (size_t i = 0; i < size; ++i) {
        if (const int difference = static_cast<const Byte*>(left)[i] - static_cast<const Byte*>(right)[i])
            return difference;
    }
    return 0;
}

size_t strnlen(const char* text, size_t most) noexcept {
    size_t size = 0;
    while (size < most && text[size] != '\0') ++size;
    return size;
}

size_t strlen(const char* text) noexcept { return strnlen(text, ~size_t{0}); }

}  // extern "C"

asm(".hidden memcpy, memmove, memset, memcmp, strnlen, strlen");
