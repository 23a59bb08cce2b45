// Takes two of the recorder's calls straight to libc, past any versions that the program has.

#include <sys/auxv.h>

#include <ctime>

#include "recorder/linking/dynamic_symbols.hpp"
#include "recorder/linking/libc.hpp"
#include "recorder/linking/linkage.hpp"
#include "recorder/system.hpp"

namespace memreel::recorder {
namespace {

[[gnu::constructor]] void find_single_threaded_flag() {
    // An executable that uses the flag has a copy of it, and that is the one which libc keeps up to date.
    for (const Among among : {Among::kAfterRecorder, Among::kBeforeRecorder}) {
        if (const void* flag = find_definition("__libc_single_threaded", among).address)
            single_threaded_flag = static_cast<const char*>(flag);
    }
}

constinit timespec time_before_sandbox{};

bool has_vdso() {
    // getauxval sets errno if the entry is missing.
    const int saved_errno = errno;
    const bool found = getauxval(AT_SYSINFO_EHDR) != 0;
    errno = saved_errno;
    return found;
}

// libc reads the clock in the vDSO, but makes a system call if there is none, or if it cannot read this
// machine's clock source. So where a sandbox forbids the call, the time comes from the coarse clock, which
// every vDSO can read. Without a vDSO it stands still.
int read_libc_clock(clockid_t clock, timespec* time) {
    if (!forbidden_calls[SYS_clock_gettime].load(std::memory_order_relaxed)) [[likely]] {
        return linkage().read_clock(clock, time);
    }
    if (has_vdso()) return linkage().read_clock(CLOCK_MONOTONIC_COARSE, time);
    *time = time_before_sandbox;
    return 0;
}

}  // namespace

bool prepare_clock_for_sandbox() {
    return !has_vdso() && system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &time_before_sandbox) == 0;
}

}  // namespace memreel::recorder

extern "C" {

int dl_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* context) {
    return memreel::recorder::linkage().iterate(visit, context);
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
    return memreel::recorder::read_libc_clock(clock, time);
}

}  // extern "C"

asm(".hidden dl_iterate_phdr, clock_gettime");
