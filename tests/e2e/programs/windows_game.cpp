// Built for Windows without its C library. Only its PE and PDB files are used.

#define FRAME __attribute__((noinline))

volatile int counter;

// NOLINTBEGIN(readability-identifier-naming)
namespace MemTrace {
FRAME void HeapAllocate() { counter = 1; }
}  // namespace MemTrace
// NOLINTEND(readability-identifier-naming)

namespace game {

__attribute__((always_inline)) inline void grab() {
    MemTrace::HeapAllocate();
    counter = 2;
}

FRAME void load_level(int level) {
    grab();
    counter = level;
}

}  // namespace game

extern "C" int start() {
    game::load_level(counter);
    return counter;
}
