#include "recorder/session/thread.hpp"

#include <sys/prctl.h>

#include <ranges>

#include "recorder/linking/linkage.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/session/session.hpp"
#include "recorder/unwind/cross_check.hpp"
#include "recorder/unwind/process_sources.hpp"

namespace memreel::recorder {
namespace {

constexpr uint32_t kLookupsOfBusyThread = 4096;
constexpr size_t kFramesGrowth = 4;
constexpr size_t kMaxPopulatedBytes = 256 << 10;

bool is_return_from_signal(uint64_t pc) {
    auto code = kReturnFromSignal;
    return read_safely(pc, code) && code == kReturnFromSignal;
}

}  // namespace

constinit uint64_t caller_of_main = 0;

bool is_in_recorder(uint64_t pc) {
    // It makes its call within this many bytes.
    constexpr uint64_t kCallerOfMainBytes = 32;
    return recorder_code().contains(pc) && pc - caller_of_main >= kCallerOfMainBytes;
}

bool Thread::open(Channel& channel, Arena& memory) {
    control_ = &channel.control();
    memory_ = &memory;
    options_ = control_->options;
    gaps_.seed(options_.sample_seed + (control_->image << 32) + control_->rings);
    lookups_before_predictor_ = options_.check_unwinder ? 1 : kLookupsOfBusyThread;
    peak.open(channel, session.large_blocks);
    stacks_.clear();
    unwinder_.open(process_sources(ring));
    unwinder_.use(first_frames_.data(), kFirstFrames);
    return ring.open(channel);
}

Thread::Name Thread::current_name(Name otherwise) {
    Name name{};
    return system_call(SYS_prctl, PR_GET_NAME, name.data()) == 0 ? name : otherwise;
}

void Thread::start(int id) {
    id_ = id;
    epoch_ = session.epoch();
    unannounced_realloc = 0;
    unwinder_.forget();
    ring.choose_clock();
    name_ = current_name({});
    ring.write_with_text(Kind::kThreadStart, 0,
                         {static_cast<Word>(id), id == session.pid() ? 0 : thread_pointer()}, {name_.data()});
    if (id == session.pid()) return;
    const StackBounds stack = c_library().own_stack();
    if (stack.top != first_stack().top) ring.write(Kind::kOwnStack, 0, stack.floor, stack.top);
}

void Thread::refresh(uint32_t epoch, uint32_t unloads) {
    if (std::exchange(unloads_, unloads) != unloads) {
        // The same addresses may now be other code.
        clear_table();
        unwinder_.forget();
    }
    follow_python();
    choose_plain_predictor();
    if (std::exchange(epoch_, epoch) == epoch) return;
    ring.choose_clock();
    if (const Name name = current_name(name_); std::exchange(name_, name) != name) {
        ring.write_with_text(Kind::kThreadName, 0, {}, {name_.data()});
    }
}

void Thread::grow_fully() {
    ring.grow_for(ring::kMaxRecordWords - ring::kHeaderWords);
    if (unwinder_.capacity() < Unwinder::kMaxCapacity) grow_unwinder(Unwinder::kMaxCapacity);
}

bool Thread::grow_unwinder(size_t frames) {
    // The ring first, as it must be able to take any stack that is found.
    if (!ring.grow_for(2 + frames)) return false;
    void* memory = memory_->take(Unwinder::bytes_for(frames), Demand::kRequired).address;
    if (memory != nullptr) unwinder_.use(memory, frames);
    return memory != nullptr;
}

// Without more memory the stack stays truncated, which the trace shows.
[[gnu::noinline, gnu::cold]] uint64_t Thread::walk_with_more_room(Caller caller, uint64_t hash) {
    while (unwinder_.needs_room() &&
           grow_unwinder(std::min(kFramesGrowth * unwinder_.capacity(), Unwinder::kMaxCapacity)))
        hash = unwinder_.walk(caller);
    return hash;
}

void Thread::count_lookup() {
    if (lookups_before_predictor_ == 0 || --lookups_before_predictor_ != 0) return;
    predictor_ =
        static_cast<StackPredictor*>(memory_->take(sizeof(StackPredictor), Demand::kOptional).address);
    choose_plain_predictor();
}

void Thread::choose_plain_predictor() {
    plain_predictor_ = interpreter_ == nullptr && !options_.check_unwinder ? predictor_ : nullptr;
}

MEMREEL_INLINE uint32_t Thread::look_up_stack(const Caller& caller, size_t guess) {
    const uint64_t hash = walk(caller);
    uint32_t id = stacks_.find(hash);
    if (id == 0) id = define_stack(hash);
    if (guess != kNoGuess) predictor_->learn(guess, id, unwinder_);
    return id;
}

uint32_t Thread::find_stack(uint64_t pc, uint64_t sp, uint64_t bp, size_t guess) {
    const Caller caller{pc, sp, bp};
    count_lookup();
    if (interpreter_ != nullptr) return stack_with_python(caller);
    if (options_.check_unwinder) [[unlikely]] {
        return find_checked_stack(caller);
    }
    return look_up_stack(caller, guess);
}

[[gnu::noinline, gnu::cold]] uint32_t Thread::find_checked_stack(Caller caller) {
    const size_t guess =
        predictor_ != nullptr && predictor_->is_worth_asking() ? predictor_->guess_for(caller) : kNoGuess;
    const uint32_t predicted = guess != kNoGuess ? predictor_->prove(guess, caller, unwinder_) : 0;
    cross_check(caller, predicted);
    return predicted != 0 ? predicted : look_up_stack(caller, guess);
}

void Thread::clear_table() {
    if (table_growths_ >= 1) zero_memory(tables_[table_growths_ - 1], stacks_.bytes());
    if (table_growths_ >= 2) zero_memory(tables_[table_growths_ - 2], stacks_.bytes() / StackTable::kGrowth);
    table_growths_ = 0;
    stacks_.clear();
    // The same ids will be given out again.
    if (predictor_ != nullptr) predictor_->forget();
}

bool Thread::grow_table() {
    if (table_growths_ == tables_.size()) return false;
    const size_t old_bytes = stacks_.bytes();
    const size_t bytes = StackTable::kGrowth * old_bytes;
    void*& table = tables_[table_growths_];
    if (table == nullptr) table = memory_->take(bytes, Demand::kOptional).address;
    if (table == nullptr) return false;
    // One call costs less than a fault for each page, but for a large table it would be a pause.
    if (bytes <= kMaxPopulatedBytes) system_call(SYS_madvise, table, bytes, MADV_POPULATE_WRITE);
    stacks_.grow_into(table);
    if (table_growths_ >= 2) zero_memory(tables_[table_growths_ - 2], old_bytes / StackTable::kGrowth);
    ++table_growths_;
    return true;
}

uint32_t Thread::add_stack(uint64_t hash) {
    if (stacks_.is_out_of_ids(options_.max_stack_ids) || (stacks_.is_full() && !grow_table())) clear_table();
    return stacks_.add(hash);
}

uint32_t Thread::define_stack(uint64_t hash) {
    const uint32_t id = add_stack(hash);
    const size_t shared = unwinder_.take_unchanged();
    const auto frames = unwinder_.frames().subspan(shared);
    Word* out = ring.reserve(2 + frames.size());
    *out++ = shared;
    *out++ = static_cast<Word>(unwinder_.end());
    for (const Unwinder::Frame& frame : frames) *out++ = frame.at.pc;
    // It is no event, so it needs no time.
    ring.publish(Kind::kStack, id, 2 + frames.size(), 0);
    return id;
}

// Going outward from the running hook, the allocator's call comes to the outer hook, while a handler's
// comes to its signal frame first. A stack with neither has left the outer hook by longjmp or for a fiber.
[[gnu::noinline]] Thread::Origin Thread::origin_of_call(uint64_t return_address) {
    walk(Caller::here());
    // Either the allocator has jumped here in a tail call, or the hook has several frames of its own.
    const bool from_recorder = is_in_recorder(return_address);
    bool is_past_hook = false;
    bool is_past_signal = false;
    for (const Unwinder::Frame& frame : unwinder_.frames() | std::views::reverse) {
        if (!is_in_recorder(frame.at.pc)) {
            is_past_hook = true;
            // No stack with a signal frame can be proved, which spares the others the look at their code.
            is_past_signal =
                is_past_signal || (!unwinder_.is_provable() && is_return_from_signal(frame.at.pc));
            if (is_past_signal && !from_recorder) return Origin::kProgram;
        } else if (is_past_hook) {
            return is_past_signal ? Origin::kUnknown : Origin::kAllocator;
        }
    }
    if (from_recorder) return Origin::kAllocator;
    return unwinder_.end() == ring::StackEnd::kWhole ? Origin::kProgram : Origin::kUnknown;
}

void Thread::cross_check(const Caller& caller, uint32_t predicted) {
    const int saved_errno = errno;
    // An inner Thread may have interrupted libgcc, which takes locks.
    if (owner == 0 || !libgcc_can_unwind(caller)) return;
    ++control_->stacks_compared;
    const uint32_t walked = stacks_.find(walk(caller));
    if (!libgcc_agrees(unwinder_, caller) || (predicted != 0 && predicted != walked))
        ++control_->stacks_different;
    errno = saved_errno;
}

}  // namespace memreel::recorder
