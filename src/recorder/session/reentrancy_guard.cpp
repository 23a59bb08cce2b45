#include "recorder/session/reentrancy_guard.hpp"

#include <pthread.h>

#include <utility>

#include "recorder/hooks/extension_hooks.hpp"
#include "recorder/linking/next.hpp"
#include "recorder/session/environment.hpp"
#include "recorder/session/open_call.hpp"

namespace memreel::recorder {
namespace {

constexpr int kMaxLevels = 32;
constexpr int kMaxWaitsAtGate = 40;
constexpr size_t kSpareBytesInSandbox = 4 << 20;

// glibc's allocator never calls its own entry points, so with it every nested call is a signal handler's.
bool allocator_is_libc = false;
bool has_looked_up = false;
// Null before glibc 2.34 in a program without libpthread, which has only its first thread.
int (*clock_of_thread)(pthread_t, clockid_t*) = nullptr;

// In the first process only, as a forked child may inherit the loader's lock held.
void look_up_once() {
    if (std::exchange(has_looked_up, true)) return;
    allocator.look_up_all();
    allocator_is_libc = find_definition("malloc").module == find_definition("gnu_get_libc_version").module;
    clock_of_thread =
        reinterpret_cast<decltype(clock_of_thread)>(find_definition("pthread_getcpuclockid").address);
}

// The thread that this thread storage belongs to. A child of vfork runs on its parent's. If the child's id
// were taken for the owner's, the Thread would seem free once the child had gone.
int owner_of_storage() {
    if (system_call(SYS_getpid) == session.pid()) return static_cast<int>(system_call(SYS_gettid));
    // libc remembers the id, and makes the id of the thread's clock from it as the kernel prescribes.
    clockid_t clock = 0;
    const int id =
        clock_of_thread != nullptr && clock_of_thread(pthread_self(), &clock) == 0 ? ~(clock >> 3) : 0;
    return system_call(SYS_tgkill, session.pid(), id, 0) == 0 ? id : session.pid();
}

// False if the gate is to be bypassed. It waits not for long, since the thread may hold a lock that the
// attach needs.
bool pass_gate() {
    const timespec look_again{0, 50'000'000};
    for (int waits = 0; waits < kMaxWaitsAtGate && !local.is_borrowed; ++waits) {
        ring::Control* control = session.control();
        if (control == nullptr || !session.channel().collector_listens()) break;
        if (const ring::Gate gate = control->gate; gate != ring::Gate::kClosed)
            return gate == ring::Gate::kOpen;
        system_call(SYS_futex, &control->gate, FUTEX_WAIT, static_cast<int>(ring::Gate::kClosed),
                    &look_again);
    }
    return true;
}

void join_session(bool is_mid_event) {
    // Without a system call, as the image may have been left out because of a sandbox.
    if (SessionAddress::get().variable == nullptr) return look_up_once(), session.connect(0, false);
    const SignalsBlocked blocked;
    local.is_joining = true;
    if (session.epoch() == 0) {
        look_up_once();
        session.connect(std::exchange(local.fork_serial, 0), is_mid_event);
    }
    local.bypasses_gate = !pass_gate();
    if (const uint32_t generation = session.generation();
        !local.bypasses_gate && session.control() != nullptr &&
        std::exchange(local.generation, generation) != generation) {
        local.claimed = session.threads().claim(owner_of_storage(), local.activity);
        if (local.claimed != nullptr) {
            local.claimed->start(local.claimed->owner);
            local.gap = local.claimed->draw_gap();
            if (!hook_extensions()) {
                local.claimed->ring.write_with_text(Kind::kCaveat, 0, {},
                                                    {"Calls of the allocator's own functions, such as "
                                                     "mallocx, could not be redirected and are "
                                                     "not seen."});
            }
        }
    }
    local.is_joining = false;
}

void count_lost_event() {
    if (ring::Control* control = session.control(); control != nullptr && !local.bypasses_gate)
        ++control->lost_events;
}

// The caller's outermost Thread, or null if it is not being recorded.
Thread* own_thread(bool is_mid_event) {
    session.notice_fork();
    // Control is read before the generation, as Session::open writes them the other way round.
    const auto is_current = [] {
        return session.control() != nullptr && local.generation == session.generation();
    };
    if (is_current()) return local.claimed;
    if (session.epoch() != 0 && session.control() == nullptr) return nullptr;
    join_session(is_mid_event);
    return is_current() ? local.claimed : nullptr;
}

Thread* take_free_level(Thread& outermost) {
    // Tasks that share their thread storage cannot use the flag in it, so they have one in the Thread.
    Thread* level = local.activity == Activity::kShared ? &outermost : session.threads().inner_of(outermost);
    for (int depth = 1; level != nullptr;
         level = ++depth < kMaxLevels ? session.threads().inner_of(*level) : nullptr) {
        Activity free = Activity::kProgram;
        if (std::atomic_ref(level->activity).compare_exchange_strong(free, Activity::kRecorder)) return level;
    }
    return nullptr;
}

bool any_level_is_in_allocator(Thread& outermost) {
    for (Thread* level = &outermost; level != nullptr; level = level->inner) {
        if (std::atomic_ref(level->activity) == Activity::kAllocator) return true;
    }
    return local.activity == Activity::kAllocator;
}

// Whether a nested call from this address may be part of the outer one. A patched allocator has blocks of its
// own, and what libc or the loader allocates meanwhile, such as its thread storage, is freed elsewhere.
bool may_be_called_by_allocator(uint64_t address) {
    if (open_call.frame == 0) return !allocator_is_libc;
    if (is_in_recorder(address)) return true;
    return open_call.may_wrap_malloc && !loader_extent().contains(address) &&
           !(allocator_is_libc && allocator.has_code_at(address));
}

// A handler is about to get addresses, and one may be what an interrupted realloc has just given up. In a
// process with one thread that realloc has published no intent, so this does it, and later ones do it
// themselves.
void announce_interrupted_realloc(Thread& outermost) {
    expect_other_writers();
    if (local.activity != Activity::kAllocator || outermost.unannounced_realloc == 0) return;
    const SignalsBlocked blocked;
    if (const Word old = std::exchange(outermost.unannounced_realloc, 0)) outermost.announce_realloc(old);
}

}  // namespace

constinit thread_local Local local;

[[gnu::cold]] void ReentrancyGuard::catch_up(Activity outer) {
    // An epoch that is too old only brings the thread back here.
    const uint32_t epoch = session.epoch();
    local.thread = own_thread(outer != Activity::kProgram);
    if (local.thread != nullptr) {
        local.thread->busy_flag = &local.activity;
        local.thread->refresh(session.epoch(), session.unloads());
    }
    const bool is_lost = local.thread == nullptr && session.control() != nullptr;
    if (is_lost) count_lost_event();
    local.epoch = is_lost || epoch == 0 || session.must_check_for_fork() ? UINT32_MAX : epoch;
}

[[gnu::cold, gnu::noinline]] Thread* ReentrancyGuard::enter_inner_level(Nested nested, const void* caller) {
    if (local.activity == Activity::kUnrecordable || local.is_joining) return count_lost_event(), nullptr;
    const auto address = reinterpret_cast<uint64_t>(caller);
    const bool may_be_allocator = nested == Nested::kSkip && may_be_called_by_allocator(address);
    // The usual case, which must be quick.
    if (may_be_allocator && (open_call.has_called(reinterpret_cast<uint64_t>(__builtin_frame_address(0))) ||
                             (local.activity == Activity::kAllocator && allocator.has_code_at(address))))
        return nullptr;
    Thread* outermost = own_thread(true);
    Thread* level = outermost != nullptr ? take_free_level(*outermost) : nullptr;
    if (level == nullptr) return count_lost_event(), nullptr;
    level->busy_flag = &level->activity;
    if (level != outermost && level->id() != outermost->id()) level->start(outermost->id());
    level->refresh(session.epoch(), session.unloads());
    if (may_be_allocator && any_level_is_in_allocator(*outermost)) {
        if (const Thread::Origin origin = level->origin_of_call(address);
            origin != Thread::Origin::kProgram) {
            if (origin == Thread::Origin::kUnknown) count_lost_event();
            std::atomic_ref(level->activity) = Activity::kProgram;
            return nullptr;
        }
    }
    announce_interrupted_realloc(*outermost);
    return level;
}

void share_thread_storage() {
    // The thread claims its Thread while it is still the only one to ask.
    static_cast<void>(ReentrancyGuard());
    if (local.activity == Activity::kProgram) local.activity = Activity::kShared;
}

void make_room_for_sandbox() {
    const ReentrancyGuard guard;
    if (!guard) return;
    guard->grow_fully();
    // For the other threads.
    session.channel().memory().keep_spare(kSpareBytesInSandbox);
    session.threads().memory().keep_spare(kSpareBytesInSandbox);
}

bool make_room_for_program(size_t bytes) {
    return local.activity == Activity::kProgram && session.give_way(bytes);
}

}  // namespace memreel::recorder
