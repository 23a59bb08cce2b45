#include "recorder/session/thread.hpp"

#include <sys/prctl.h>

#include "recorder/session/session.hpp"
#include "recorder/unwind/cross_check.hpp"
#include "recorder/unwind/process_sources.hpp"

namespace memreel::recorder {

void Thread::open(ring::Control& control, ring::RingHeader& header, size_t ring_bytes) {
    control_ = &control;
    options_ = control.options;
    ring.open(control, header, ring_bytes);
    peak.open(control, session.large_blocks);
    stacks_.clear();
    unwinder_.open(process_sources(ring));
    unwinder_.use(unwinder_memory_.data(), Unwinder::kMaxCapacity);
    header.thread_area.assign(this, sizeof *this);
    gaps_.seed(options_.sample_seed + (control.image << 32) + control.rings);
}

Thread::Name Thread::current_name(Name otherwise) {
    Name name{};
    return system_call(SYS_prctl, PR_GET_NAME, name.data()) == 0 ? name : otherwise;
}

void Thread::start(int id) {
    unwinder_.forget();
    name_ = current_name({});
    ring.write_with_text(
        Kind::kThreadStart, 0,
        {static_cast<Word>(id), id == session.pid() ? 0 : reinterpret_cast<Word>(__builtin_thread_pointer())},
        {name_.data()});
}

void Thread::refresh(uint32_t unloads) {
    if (std::exchange(unloads_, unloads) != unloads) {
        // The same addresses may now be other code.
        stacks_.clear();
        declare_table();
        unwinder_.forget();
        predictor_.forget();
    }
    if (const Name name = current_name(name_); std::exchange(name_, name) != name) {
        ring.write_with_text(Kind::kThreadName, 0, {}, {name_.data()});
    }
}

void Thread::destroy() {
    stacks_.clear();
    unmap(this, sizeof *this);
}

void Thread::declare_table() {
    ring.header().table_area.assign(stacks_.memory().data(), stacks_.memory().size());
}

uint32_t Thread::define_stack(uint64_t hash) {
    const uint32_t id = stacks_.add(hash);
    if (id == 1) predictor_.forget();
    declare_table();
    const size_t shared = unwinder_.take_unchanged();
    const auto frames = unwinder_.frames().subspan(shared);
    Word* out = ring.reserve(2 + frames.size());
    *out++ = shared;
    *out++ = static_cast<Word>(unwinder_.end());
    for (const Unwinder::Frame& frame : frames) *out++ = frame.at.pc;
    // No event, so it needs no time.
    ring.publish(Kind::kStack, id, 2 + frames.size(), 0);
    return id;
}

void Thread::cross_check(const Caller& caller, uint32_t predicted) {
    const int saved_errno = errno;
    if (!libgcc_can_unwind(caller)) return;
    ++control_->stacks_compared;
    const uint32_t walked = stacks_.find(unwinder_.walk(caller));
    if (!libgcc_agrees(unwinder_, caller) || (predicted != 0 && predicted != walked))
        ++control_->stacks_different;
    errno = saved_errno;
}

}  // namespace memreel::recorder
