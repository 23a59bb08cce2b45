// prctl and seccomp, by which a program names its threads and enters a sandbox.

#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <cstdarg>

#include "recorder/attach/entry_hooks.hpp"
#include "recorder/linking/dynamic_symbols.hpp"
#include "recorder/sandbox/sandbox.hpp"
#include "recorder/session/session.hpp"
#include "recorder/unwind/process_sources.hpp"

using namespace memreel::recorder;

extern "C" {
[[gnu::used]] MEMREEL_HIDDEN void* memreel_next_syscall;
}

namespace {

[[gnu::constructor]] void find_syscall() {
    memreel_next_syscall = past_patch(find_definition("syscall").address);
}

long as_libc_returns(long result) { return result < 0 ? errno = static_cast<int>(-result), -1 : result; }

// Libraries find out what the kernel can do by passing no filter, or flags for the strict mode.
long control_seccomp(long operation, long flags, long filter) {
    const auto mode = static_cast<uint32_t>(operation);
    const bool enters = filter != 0 ? mode == SECCOMP_SET_MODE_FILTER
                                    : mode == SECCOMP_SET_MODE_STRICT && static_cast<uint32_t>(flags) == 0;
    return as_libc_returns(
        enters ? enter_sandbox(reinterpret_cast<sock_fprog*>(filter), SYS_seccomp, {operation, flags, filter})
               : raw_system_call(SYS_seccomp, operation, flags, filter));
}

long control_process(int option, long a, long b, long c, long d) {
    if (option == PR_SET_SECCOMP && (a == SECCOMP_MODE_STRICT || (a == SECCOMP_MODE_FILTER && b != 0))) {
        const auto* filter = reinterpret_cast<sock_fprog*>(a == SECCOMP_MODE_FILTER ? b : 0);
        return as_libc_returns(enter_sandbox(filter, SYS_prctl, {option, a, b}));
    }
    if (option == PR_SET_TSC && a == PR_TSC_SIGSEGV) {
        counter_may_fault = true;
        session.names_changed();
    }
    const long result = raw_system_call(SYS_prctl, option, a, b, c, d);
    if (result >= 0 && option == PR_SET_NAME) session.names_changed();
    return as_libc_returns(result);
}

}  // namespace

extern "C" {

MEMREEL_EXPORT int prctl(int option, ...) noexcept {
    va_list list;
    va_start(list, option);
    const std::array arguments{va_arg(list, long), va_arg(list, long), va_arg(list, long),
                               va_arg(list, long)};
    va_end(list);
    return static_cast<int>(control_process(option, arguments[0], arguments[1], arguments[2], arguments[3]));
}

// The hook of `syscall`, which is in the processor's folder, jumps here.
[[gnu::used]] MEMREEL_HIDDEN long memreel_own_syscall(long number, long a, long b, long c, long d, long e,
                                                      long f) {
    if (number == SYS_prctl) return control_process(static_cast<int>(a), b, c, d, e);
    if (number == SYS_seccomp) return control_seccomp(a, b, c);
    const long result = raw_system_call(number, a, b, c, d, e, f);
    if (number == SYS_munmap || (number == SYS_mprotect && (c & PROT_READ) == 0)) note_unreadable(a, b);
    return as_libc_returns(result);
}

}  // extern "C"
