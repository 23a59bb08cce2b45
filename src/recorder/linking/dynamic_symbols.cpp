#include "recorder/linking/dynamic_symbols.hpp"

#include "recorder/linking/linkage.hpp"
#include "recorder/linking/mapped_elf.hpp"

namespace memreel::recorder {

bool was_loaded_late() {
    // The first call comes from a constructor at the latest. A preloaded library comes before libc.
    static const bool kIsLate = [] {
        const link_map* map = module_list().r_map;
        while (map != nullptr && map->l_ld != _DYNAMIC &&
               MappedElf(*map).symbol("gnu_get_libc_version") == nullptr)
            map = map->l_next;
        return map != nullptr && map->l_ld != _DYNAMIC;
    }();
    return kIsLate;
}

Definition find_definition(const char* name, Among among) {
    Definition found;
    Among passing = Among::kBeforeRecorder;
    for_each_module([&](const MappedElf& table) {
        if (table.identity() == _DYNAMIC) {
            passing = Among::kAfterRecorder;
            return among == Among::kBeforeRecorder;
        }
        if (void* address = passing == among ? table.find(name) : nullptr)
            found = {address, table.identity()};
        if (was_loaded_late()) passing = Among::kAfterRecorder;
        return found.address != nullptr;
    });
    return found;
}

bool module_defines(const void* module, const char* name) {
    bool defines = false;
    for_each_module([&](const MappedElf& table) {
        if (table.identity() == module) defines = table.find(name) != nullptr;
        return table.identity() == module;
    });
    return defines;
}

bool malloc_is_libcs() {
    return find_definition("malloc", Among::kBeforeRecorder).address == nullptr &&
           find_definition("malloc").module == find_definition("__libc_start_main").module;
}

}  // namespace memreel::recorder
