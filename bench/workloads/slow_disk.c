// Preloaded into memreel, this makes every 64th write to its trace take a tenth of a second, as on a disk
// that is busy with other work.

#define _GNU_SOURCE
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
    static atomic_uint writes;
    if (++writes % 64 == 0) usleep(100000);
    return syscall(SYS_pwrite64, descriptor, bytes, count, offset);
}
