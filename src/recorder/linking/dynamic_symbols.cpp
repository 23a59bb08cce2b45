#include "recorder/linking/dynamic_symbols.hpp"

#include "recorder/linking/mapped_elf.hpp"

namespace memreel::recorder {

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

}  // namespace memreel::recorder
