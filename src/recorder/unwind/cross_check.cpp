#include "recorder/unwind/cross_check.hpp"

#include <unwind.h>

#include "recorder/linking/linkage.hpp"
#include "recorder/linking/module_finder.hpp"
#include "recorder/linking/next.hpp"

namespace memreel::recorder {
namespace {

constinit Next<_Unwind_Reason_Code(_Unwind_Trace_Fn, void*)> backtrace{"_Unwind_Backtrace"};
constinit Next<uint64_t(_Unwind_Context*, int*)> get_ip{"_Unwind_GetIPInfo"};
constinit Next<uint64_t(_Unwind_Context*)> get_cfa{"_Unwind_GetCFA"};
constinit Next<const void*(uint64_t, std::array<void*, 3>*)> find_entry{"_Unwind_Find_FDE"};

const void* module_at(uint64_t pc) {
    const std::optional<ModuleLocation> module = find_module(pc);
    return module ? module->map : nullptr;
}

struct Comparison {
    std::span<const Unwinder::Frame> left;
    uint64_t caller_sp;
    bool may_go_on;
    bool started = false;
    bool differs = false;
    uint64_t last_pc = 0;
};

_Unwind_Reason_Code compare_frame(_Unwind_Context* context, void* state) {
    auto& comparison = *static_cast<Comparison*>(state);
    int interrupted = 0;
    const uint64_t pc = get_ip(context, &interrupted);
    comparison.started |= get_cfa(context) == comparison.caller_sp;
    if (!comparison.started || pc == 0) return _URC_NO_REASON;
    if (comparison.left.empty()) {
        comparison.differs = true;
        return _URC_END_OF_STACK;
    }
    comparison.differs = comparison.left.back().at.pc != pc + (interrupted != 0 ? 1 : 0);
    comparison.left = comparison.left.first(comparison.left.size() - 1);
    // libgcc aborts if it is led past a frame whose table does not say where it returns to, as LuaJIT's.
    // So the comparison ends at generated code.
    comparison.last_pc = pc;
    const bool is_done =
        comparison.differs || module_at(pc) == nullptr || (comparison.left.empty() && comparison.may_go_on);
    return is_done ? _URC_END_OF_STACK : _URC_NO_REASON;
}

}  // namespace

bool libgcc_can_unwind(const Caller& caller) {
    // Only beside glibc is there sure to be a shared libgcc, so that its absence is a fault.
    if (backtrace.get() == nullptr) return c_library().has_separate_loader && !linkage().is_static;
    return module_at(caller.pc) != module_at(reinterpret_cast<uint64_t>(backtrace.get()));
}

bool libgcc_agrees(const Unwinder& unwinder, const Caller& caller) {
    if (backtrace.get() == nullptr) return false;
    Comparison comparison{unwinder.frames(), caller.sp, unwinder.end() == ring::StackEnd::kTruncated};
    backtrace(compare_frame, &comparison);
    if (comparison.differs || comparison.left.empty()) return !comparison.differs;
    // libgcc stops at code without .eh_frame, where the recorder has other ways to go on.
    std::array<void*, 3> bases{};
    return comparison.last_pc != 0 && (module_at(comparison.last_pc) == nullptr ||
                                       find_entry(comparison.last_pc - 1, &bases) == nullptr);
}

}  // namespace memreel::recorder
