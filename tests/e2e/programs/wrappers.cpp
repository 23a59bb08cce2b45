// Allocates through a wrapper of its own, through well-known ones, and from more sites than fit a screen.
#include <utility>
#include <vector>

#include "target.h"

extern "C" {
FRAME void* grab_memory(size_t size) { return malloc(size); }
FRAME void* xmalloc(size_t size) { return malloc(size); }

FRAME void load_level() { KEEP(grab_memory(9000000)); }
FRAME void read_config() { KEEP(xmalloc(8000000)); }
FRAME void fill_table() { KEEP(new std::vector<char>(7000000)); }
}

template <int N>
FRAME void minor_site() {
    KEEP(malloc(100 + N));
}

template <int... N>
FRAME void minor_sites(std::integer_sequence<int, N...>) {
    (minor_site<N>(), ...);
}

int main() {
    load_level(), read_config(), fill_table();
    minor_sites(std::make_integer_sequence<int, 100>());
}
