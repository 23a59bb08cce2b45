// This file also takes two of the recorder's calls straight to libc. The program's versions of them may be
// those of a sanitizer, which allocates before it can serve them, or a clock that lies.

#include "recorder/linking/libc.hpp"

#include <sys/auxv.h>

#include <ctime>

#include "recorder/linking/dynamic_symbols.hpp"
#include "recorder/linking/mapped_elf.hpp"
#include "recorder/system.hpp"

namespace memreel::recorder {
namespace {

struct Libc {
    decltype(&dl_iterate_phdr) iterate;
    decltype(&clock_gettime) read_clock;
    FindObject* find_object;
};

// libc is known by what it defines. The address of one of its functions would not do: in a program that is
// not position-independent, that can be an entry of the program's own PLT.
Libc find_libc_functions() {
    Libc found{};
    for (const link_map* map = _r_debug.r_map; map != nullptr; map = map->l_next) {
        const MappedElf module(*map);
        const auto take = [&]<class Function>(Function*& function, std::string_view name) {
            if (function == nullptr) function = reinterpret_cast<Function*>(module.find(name));
        };
        const bool is_libc = module.symbol("gnu_get_libc_version") != nullptr;
        if (is_libc) {
            take(found.iterate, "dl_iterate_phdr");
            take(found.read_clock, "clock_gettime");
        }
        if (is_libc || map->l_addr == _r_debug.r_ldbase) take(found.find_object, "_dl_find_object");
    }
    return found;
}

const Libc& libc_functions() {
    // The first call comes before any second thread, at the latest from the library's constructors.
    static const Libc kLibc = find_libc_functions();
    return kLibc;
}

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
        return libc_functions().read_clock(clock, time);
    }
    if (has_vdso()) return libc_functions().read_clock(CLOCK_MONOTONIC_COARSE, time);
    *time = time_before_sandbox;
    return 0;
}

}  // namespace

bool prepare_clock_for_sandbox() {
    return !has_vdso() && system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &time_before_sandbox) == 0;
}

FindObject* libc_find_object() { return libc_functions().find_object; }

}  // namespace memreel::recorder

extern "C" {

int dl_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* context) {
    return memreel::recorder::libc_functions().iterate(visit, context);
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
    return memreel::recorder::read_libc_clock(clock, time);
}

// The recorder is linked without the C start files, which define this. pthread_atfork uses it to name a
// library that may be unloaded, and the recorder never is.
MEMREEL_HIDDEN void* __dso_handle = nullptr;

}  // extern "C"

asm(".hidden dl_iterate_phdr, clock_gettime");
