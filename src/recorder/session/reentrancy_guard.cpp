#include "recorder/session/reentrancy_guard.hpp"

#include "recorder/hooks/extension_hooks.hpp"
#include "recorder/linking/next.hpp"

namespace memreel::recorder {
namespace {

// glibc's allocator never calls its own entry points, so with it every nested call is a signal handler's.
bool allocator_is_libc = false;

}  // namespace

constinit thread_local Local local;

[[gnu::cold]] void ReentrancyGuard::join_session() {
    const Activity outer = local.activity;
    set(Activity::kRecorder);
    if (session.epoch() == 0) {
        if (local.image == 0) {
            allocator.look_up_all();
            allocator_is_libc =
                find_definition("malloc").module == find_definition("gnu_get_libc_version").module;
        }
        session.connect(std::exchange(local.fork_serial, 0));
    }
    local.epoch = session.epoch();
    ring::Control* control = session.control();
    if (control == nullptr) {
        local.thread = nullptr;
        return set(outer);
    }
    if (std::exchange(local.image, control->image) != control->image) {
        const auto id = static_cast<int>(system_call(SYS_gettid));
        local.thread = id > 0 ? session.claim_thread(id) : nullptr;
        if (local.thread == nullptr) {
            set(Activity::kUnrecordable);
            return count_if_lost();
        }
        local.thread->start(id);
        local.gap = local.thread->draw_gap();
        if (!hook_extensions()) {
            local.thread->ring.write_with_text(Kind::kCaveat, 0, {},
                                               {"Calls of the allocator's own functions, such as mallocx, "
                                                "could not be redirected and are not seen."});
        }
    }
    local.thread->refresh(session.unloads());
    set(outer);
}

[[gnu::cold]] void ReentrancyGuard::count_if_lost() {
    if (local.activity == Activity::kAllocator && !allocator_is_libc) return;
    if (ring::Control* control = session.control()) ++control->lost_events;
}

}  // namespace memreel::recorder
