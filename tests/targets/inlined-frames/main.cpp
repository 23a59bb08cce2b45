#include "target.h"

static INLINED void* folded_inner(size_t size) {
    void* p = malloc(size);
    KEEP(p);
    return p;
}
static INLINED void* folded_middle(size_t size) { return folded_inner(size); }
static INLINED void folded_left() { folded_middle(110); }
static INLINED void folded_right() { folded_middle(2300); }
static INLINED void folded_tidy() { free(folded_middle(77)); }

FRAME void solid_host() { folded_left(), folded_right(), folded_tidy(); }
FRAME void solid_callee(size_t size) { folded_inner(size); }

namespace store {
template <class T>
struct Pool {
    INLINED void reserve_slots(size_t count) { solid_callee(count * sizeof(T)); }
    INLINED void warm_up() { reserve_slots(5000); }
};
}  // namespace store

FRAME void solid_user() { store::Pool<double>().warm_up(); }

int main() {
    solid_host();
    solid_user();
    puts("ok");
}
