#include "recorder/safe_read.hpp"

#include <sys/prctl.h>
#include <sys/uio.h>

#include "recorder/system.hpp"
#include "ring/page.hpp"

namespace memreel::recorder {

bool has_unknown_filter() {
    static const bool kFiltered = system_call(SYS_prctl, PR_GET_SECCOMP) != 0;
    return kFiltered;
}

// The kernel copies the mask before it looks at the invalid first argument, so nothing changes.
bool is_readable(uint64_t address) {
    return address != 0 && system_call(SYS_rt_sigprocmask, -1, address, nullptr, sizeof(uint64_t)) == -EINVAL;
}

bool copy_safely(void* to, uint64_t from, size_t bytes) {
    if (!has_unknown_filter()) {
        const iovec destination{to, bytes};
        const iovec source{reinterpret_cast<void*>(from), bytes};
        // The thread's id, because the process's no longer works once the first thread has exited.
        const long result =
            system_call(SYS_process_vm_readv, system_call(SYS_gettid), &destination, 1, &source, 1, 0);
        if (result >= 0 || result == -EFAULT) return result == static_cast<long>(bytes);
    }
    if (from + bytes < from) return false;
    for (uint64_t at = from; at < from + bytes; at = (at | (ring::kMinPageBytes - 1)) + 1) {
        if (!is_readable(at & -8)) return false;
    }
    copy_bytes(to, reinterpret_cast<const void*>(from), bytes);
    return true;
}

}  // namespace memreel::recorder
