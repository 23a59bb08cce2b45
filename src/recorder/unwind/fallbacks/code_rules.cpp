#include "recorder/unwind/fallbacks/code_rules.hpp"

#include "recorder/arch/machine.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/unwind/fallbacks/code_scan.hpp"

namespace memreel::recorder {
namespace {

// `_start` makes its one call within this many bytes.
constexpr uint64_t kEntryBytes = 32;

bool is_in_entry(uint64_t return_address, const ModuleLocation& module) {
    Elf64_Ehdr header{};
    return is_executable(*module.map) && read_safely(module.extent.begin, header) &&
           return_address - (module.map->l_addr + header.e_entry) <= kEntryBytes;
}

bool leads_to_caller(const Caller& at, UnwindRule rule) {
    Caller caller = at;
    if (!rule.apply(caller, [](uint64_t address, uint64_t& value) { return read_safely(address, value); }))
        return false;
    auto code = kReturnFromSignal;
    return follows_call(caller.pc) || (read_safely(caller.pc, code) && code == kReturnFromSignal);
}

}  // namespace

std::optional<UnwindRule> rule_from_code(const Caller& at, const ModuleLocation& module) {
    if (is_in_entry(at.pc, module)) return UnwindRule(UnwindRule::Kind::kOutermost);
    for (const Elf64_Phdr& segment : module.segments) {
        const uint64_t begin = module.map->l_addr + segment.p_vaddr;
        if (segment.p_type != PT_LOAD || segment.p_flags != (PF_R | PF_X) ||
            at.pc - 1 - begin >= segment.p_filesz)
            continue;
        return scan_for_rule(at, !follows_call(at.pc),
                             {reinterpret_cast<const uint8_t*>(begin), segment.p_filesz}, leads_to_caller);
    }
    return std::nullopt;
}

}  // namespace memreel::recorder
