// The runtime's threads and their teams are still there at exit.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    long total = 0;
#pragma omp parallel for reduction(+ : total) schedule(dynamic)
    for (int i = 0; i < 1000; ++i) {
        long* volatile cell = malloc(sizeof *cell);
        *cell = i;
        total += *cell;
        free(cell);
    }
    printf("%ld\n", total);
}
