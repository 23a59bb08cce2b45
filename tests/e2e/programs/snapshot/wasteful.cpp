// One function for each kind of waste, and beside each an innocent one that looks like it.
#include <cstring>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "target.h"

namespace {

std::vector<void*> kept;
std::mt19937_64 random_bits;

void* keep_filled(size_t size, size_t used) {
    auto* bytes = static_cast<unsigned char*>(calloc(1, size));
    for (size_t i = 0; i < used; ++i) bytes[i] = random_bits() | 1;
    return kept.emplace_back(bytes);
}

}  // namespace

FRAME void duplicate_names() {
    for (int i = 0; i < 1000; ++i) kept.push_back(memset(malloc(200), 'a' + i % 10, 200));
}
FRAME void innocent_names() {
    for (int i = 0; i < 1000; ++i) keep_filled(200, 200);
}

FRAME void unused_buffers() {
    for (int i = 0; i < 100; ++i) keep_filled(8008, 1008);
}
FRAME void innocent_buffers() {
    for (int i = 0; i < 100; ++i) keep_filled(8008, 7500);
}

FRAME void rounded_flags() {
    for (int i = 0; i < 5000; ++i) keep_filled(2, 2);
}
FRAME void rounded_by_jemalloc() {
    for (int i = 0; i < 100; ++i) keep_filled(16400, 16400);
}

FRAME void grow_vector() {
    std::vector<int> numbers;
    for (int i = 0; i < 1 << 16; ++i) numbers.push_back(i);
}
FRAME void innocent_vector() {
    std::vector<int> numbers;
    numbers.reserve(1 << 16);
    for (int i = 0; i < 1 << 16; ++i) numbers.push_back(i);
}

// Each new entry is made before the old one goes, and is larger half of the time.
FRAME void innocent_cache() {
    std::vector<std::unique_ptr<char[]>> entries(100);
    for (int i = 0; i < 50000; ++i) entries[i % 100] = std::make_unique<char[]>(100 + random_bits() % 2000);
}

FRAME void temporary_strings() {
    for (int i = 0; i < 2000; ++i) free(malloc(300));
}

int main() {
    kept.reserve(7300);
    duplicate_names();
    innocent_names();
    unused_buffers();
    innocent_buffers();
    rounded_flags();
    rounded_by_jemalloc();
    grow_vector();
    innocent_vector();
    innocent_cache();
    temporary_strings();
    _Exit(0);
}
