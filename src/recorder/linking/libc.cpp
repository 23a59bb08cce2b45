// Takes the recorder's calls straight to libc. The program may have those of a sanitizer, which allocates
// before it can serve them, or a clock that lies.

#include <gnu/libc-version.h>

#include <ctime>

#include "recorder/linking/mapped_elf.hpp"

namespace {

struct Libc {
    decltype(&dl_iterate_phdr) iterate;
    decltype(&clock_gettime) read_clock;
};

Libc find_libc() {
    const auto inside = reinterpret_cast<uint64_t>(&gnu_get_libc_version);
    const link_map* map = _r_debug.r_map;
    while (inside < map->l_addr || inside > reinterpret_cast<uint64_t>(map->l_ld)) map = map->l_next;
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(map->l_addr);
    const memreel::recorder::MappedElf libc(
        {.dlpi_addr = map->l_addr,
         .dlpi_phdr = reinterpret_cast<const Elf64_Phdr*>(map->l_addr + header->e_phoff),
         .dlpi_phnum = header->e_phnum});
    return {reinterpret_cast<decltype(Libc::iterate)>(libc.find("dl_iterate_phdr")),
            reinterpret_cast<decltype(Libc::read_clock)>(libc.find("clock_gettime"))};
}

const Libc& libc() {
    // The first call comes before any second thread, at the latest from the library's constructors.
    static const Libc kLibc = find_libc();
    return kLibc;
}

}  // namespace

extern "C" {

int dl_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* context) {
    return libc().iterate(visit, context);
}

int clock_gettime(clockid_t clock, timespec* time) noexcept { return libc().read_clock(clock, time); }

}  // extern "C"

asm(".hidden dl_iterate_phdr, clock_gettime");
