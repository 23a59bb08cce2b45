// The recorder's own string functions, which it does not export. The program's may be those of a sanitizer,
// which allocates before it can serve them.

#include <cstddef>

#include "recorder/arch/machine.hpp"

namespace {

using Byte = unsigned char;

}  // namespace

extern "C" {

void* memcpy(void* to, const void* from, size_t size) noexcept {
    memreel::recorder::copy_bytes(to, from, size);
    return to;
}

void* memmove(void* to, const void* from, size_t size) noexcept {
    if (reinterpret_cast<size_t>(to) - reinterpret_cast<size_t>(from) >= size) return memcpy(to, from, size);
    while (size-- != 0) static_cast<Byte*>(to)[size] = static_cast<const Byte*>(from)[size];
    return to;
}

void* memset(void* to, int byte, size_t size) noexcept {
    memreel::recorder::fill_bytes(to, byte, size);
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
