#include "recorder/unwind/cross_check.hpp"

#include <unwind.h>

#include "recorder/linking/module_finder.hpp"
#include "recorder/linking/next.hpp"
#include "recorder/session/session.hpp"

namespace memreel::recorder {
namespace {

constinit Next<_Unwind_Reason_Code(_Unwind_Trace_Fn, void*)> backtrace{"_Unwind_Backtrace"};
constinit Next<uint64_t(_Unwind_Context*, int*)> get_ip{"_Unwind_GetIPInfo"};
constinit Next<uint64_t(_Unwind_Context*)> get_cfa{"_Unwind_GetCFA"};

struct Comparison {
    std::span<const Unwinder::Frame> left;
    uint64_t caller_sp;
    bool may_go_on;
    bool started = false;
    bool differs = false;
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
    const bool is_done = comparison.differs || (comparison.left.empty() && comparison.may_go_on);
    return is_done ? _URC_END_OF_STACK : _URC_NO_REASON;
}

const void* module_at(uint64_t pc) {
    const std::optional<ModuleLocation> module = find_module(pc);
    return module ? module->map : nullptr;
}

}  // namespace

bool libgcc_can_unwind(const Caller& caller) {
    return backtrace.get() == nullptr ||
           module_at(caller.pc) != module_at(reinterpret_cast<uint64_t>(backtrace.get()));
}

bool libgcc_agrees(const Unwinder& unwinder, const Caller& caller) {
    if (backtrace.get() == nullptr) return false;
    // A JIT compiler may have registered its tables with libgcc alone.
    const bool generated = module_at(unwinder.frames().front().at.pc) == nullptr;
    Comparison comparison{unwinder.frames(), caller.sp,
                          generated || unwinder.end() == ring::StackEnd::kTruncated};
    backtrace(compare_frame, &comparison);
    // libgcc stops at code without unwind information, where a frame pointer may lead on.
    const size_t compared = unwinder.frames().size() - comparison.left.size();
    const bool guessed =
        compared != 0 && session.rules.find(unwinder.frames()[comparison.left.size()].at.pc).kind() ==
                             UnwindRule::Kind::kGuessed;
    return !comparison.differs && (comparison.left.empty() || guessed);
}

}  // namespace memreel::recorder
