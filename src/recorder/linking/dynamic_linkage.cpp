#include "recorder/linking/first_stack.hpp"
#include "recorder/linking/linkage.hpp"
#include "recorder/linking/mapped_elf.hpp"

// Each loader has one of these two. They are weak, so the recorder does not name glibc's loader as a need.
#pragma weak _r_debug
extern "C" [[gnu::weak]] r_debug* _dl_debug_addr;

namespace memreel::recorder {
namespace {

// libc is known by what it defines. The address of one of its functions would not do: in a program that is
// not position-independent, that can be an entry of the program's own PLT.
void find_libc_functions(Linkage& found) {
    for (const link_map* map = found.modules->r_map; map != nullptr; map = map->l_next) {
        const MappedElf module(*map);
        const auto take = [&]<class Function>(Function*& function, std::string_view name) {
            if (function == nullptr) function = reinterpret_cast<Function*>(module.find(name));
        };
        const bool is_loader = map->l_addr == found.modules->r_ldbase;
        const bool is_libc =
            found.libc->has_separate_loader ? module.symbol("gnu_get_libc_version") != nullptr : is_loader;
        if (is_libc) {
            take(found.iterate, "dl_iterate_phdr");
            take(found.read_clock, "clock_gettime");
        }
        if (is_libc || is_loader) take(found.find_object, "_dl_find_object");
    }
}

Linkage find_linkage() {
    const bool is_musl = &_dl_debug_addr != nullptr;
    Linkage found{.libc = is_musl ? &kMusl : &kGlibc,
                  .modules = is_musl ? _dl_debug_addr : &_r_debug,
                  .first_stack_pointer = find_first_stack_pointer()};
    find_libc_functions(found);
    // AT_PHDR would describe musl's loader, if that is run as a command.
    found.iterate(
        [](dl_phdr_info* executable, size_t, void* segments) {
            *static_cast<std::span<const Elf64_Phdr>*>(segments) = {executable->dlpi_phdr,
                                                                    executable->dlpi_phnum};
            return 1;
        },
        &found.executable_segments);
    return found;
}

}  // namespace

const Linkage& linkage() {
    static const Linkage kLinkage = find_linkage();
    return kLinkage;
}

}  // namespace memreel::recorder
