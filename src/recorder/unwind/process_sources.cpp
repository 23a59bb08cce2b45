#include "recorder/unwind/process_sources.hpp"

#include "recorder/linking/linkage.hpp"
#include "recorder/linking/module_finder.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/session/session.hpp"
#include "recorder/unwind/fallbacks/code_rules.hpp"
#include "recorder/unwind/fallbacks/frame_evidence.hpp"
#include "recorder/unwind/fallbacks/registered_frames.hpp"

namespace memreel::recorder {
namespace {

constinit FiberPages fiber_pages{};

// The loader's entry point, which runs the constructors of libraries, is its one function without a table.
bool is_entry_of_loader(uint64_t return_address) { return loader_extent().contains(return_address); }

bool find_any_row(void* ring, uint64_t return_address, CallFrameTable& table) {
    if (session.modules.find_row(return_address, table, *static_cast<RingWriter*>(ring)) ||
        find_registered_row(return_address, table)) {
        return true;
    }
    const std::optional<ModuleLocation> module = find_module(return_address - 1);
    return module && !is_entry_of_loader(return_address) &&
           session.debug_frames.find_row(*module, return_address, table);
}

UnwindRule choose_rule_without_row(void* /*ring*/, const Caller& at) {
    using RuleKind = UnwindRule::Kind;
    if (is_entry_of_loader(at.pc)) return UnwindRule(RuleKind::kOutermost);
    const bool is_after_call = follows_call(at.pc);
    const std::optional<ModuleLocation> module = find_module(at.pc - 1);
    if (module && session.debug_frames.keeps_frame_pointers(*module)) {
        // A goroutine's first frame has 0 there, and the runtime's entry point whatever C has left, such as
        // argc.
        if (at.bp < StackMemory::kPage) return UnwindRule(RuleKind::kOutermost);
        return is_after_call ? frame_pointer_rule() : UnwindRule(RuleKind::kNoInfo);
    }
    if (module && !c_library().has_unwind_tables) {
        if (const std::optional<UnwindRule> rule = rule_from_code(at, *module)) return *rule;
    }
    // An epilogue that restores the frame pointer comes last. In some runtimes a callee pops its arguments,
    // and the stack pointer that a walk has worked out is then not the one that the epilogue will see.
    const std::optional<UnwindRule> epilogue = is_after_call ? rule_from_epilogue(at.pc) : std::nullopt;
    if (epilogue && !epilogue->restores_bp()) return *epilogue;
    if (session.trusts_frame_pointers()) return UnwindRule::guessed();
    if (shows_frame_pointer(at, session.rules)) return guess_rule(at.pc);
    return epilogue.value_or(UnwindRule(RuleKind::kNoInfo));
}

}  // namespace

UnwindSources process_sources(RingWriter& ring) {
    return {.rules = &session.rules,
            .fibers = &fiber_pages,
            .find_row = find_any_row,
            .rule_without_row = choose_rule_without_row,
            .context = &ring,
            .memory = {c_library().own_stack, is_readable, copy_safely}};
}

void note_unreadable(uint64_t begin, uint64_t bytes) {
    fiber_pages.unmappings.fetch_add(1, std::memory_order_relaxed);
    // A program that carves fibers from a local array puts their guard pages among its thread's live frames.
    const auto sp = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
    if (begin + bytes <= sp || session.epoch() == 0) return;
    const StackBounds own = c_library().own_stack();
    if (sp >= own.floor && sp < own.top && begin < own.top) session.forget_code();
}

}  // namespace memreel::recorder
