#include "recorder/unwind/process_sources.hpp"

#include "recorder/linking/module_finder.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/session/session.hpp"
#include "recorder/unwind/own_stack.hpp"

namespace memreel::recorder {
namespace {

constinit FiberPages fiber_pages{};

bool find_module_row(void* ring, uint64_t return_address, CallFrameTable& table) {
    return session.modules.find_row(return_address, table, *static_cast<RingWriter*>(ring));
}

UnwindRule choose_rule_without_row(void* /*ring*/, uint64_t return_address) {
    // The loader's entry point, which runs the constructors of libraries, is its one function without a
    // table.
    if (loader_extent().contains(return_address)) return UnwindRule(UnwindRule::Kind::kOutermost);
    return session.trusts_frame_pointers() ? UnwindRule::guessed() : UnwindRule(UnwindRule::Kind::kNoInfo);
}

}  // namespace

UnwindSources process_sources(RingWriter& ring) {
    return {.rules = &session.rules,
            .fibers = &fiber_pages,
            .find_row = find_module_row,
            .rule_without_row = choose_rule_without_row,
            .context = &ring,
            .memory = {find_own_stack, is_readable, copy_safely}};
}

void note_unreadable(uint64_t begin, uint64_t bytes) {
    fiber_pages.unmappings.fetch_add(1, std::memory_order_relaxed);
    // A program that carves fibers from a local array puts their guard pages among its thread's live frames.
    const auto sp = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
    if (begin + bytes <= sp || session.epoch() == 0) return;
    const StackBounds own = find_own_stack();
    if (sp >= own.floor && sp < own.top && begin < own.top) session.forget_code();
}

}  // namespace memreel::recorder
