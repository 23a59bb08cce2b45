#include "recorder/python/frame_check.hpp"

#include "recorder/python/code_objects.hpp"
#include "recorder/python/interpreter.hpp"
#include "recorder/python/object_hooks.hpp"
#include "recorder/session/reentrancy_guard.hpp"

namespace memreel::recorder::python {
namespace {

// Those that return an object give a new reference.
constinit struct {
    uint64_t (*innermost)(uint64_t thread) = nullptr;
    uint64_t (*caller)(uint64_t frame) = nullptr;
    uint64_t (*code)(uint64_t frame) = nullptr;
    int (*line)(uint64_t frame) = nullptr;
    void (*release)(uint64_t object) = nullptr;
    int (*stop_collector)() = nullptr;  // these two exist from 3.10
    int (*start_collector)() = nullptr;
    bool is_complete = false;
} frame_interface;

Word digest_of_frames(const Layout& layout, uint64_t thread) {
    const auto& python = frame_interface;
    Word digest = 0;
    for (uint64_t frame = python.innermost(thread); frame != 0;) {
        const uint64_t code = python.code(frame);
        const Word texts = ring::digest_of_code(text_of(layout, load(code + layout.code.name)).bytes,
                                                text_of(layout, load(code + layout.code.file)).bytes);
        digest = ring::add_to_digest(digest, ring::add_to_digest(texts, std::max(python.line(frame), 0)));
        python.release(code);
        python.release(std::exchange(frame, python.caller(frame)));
    }
    return digest;
}

}  // namespace

void find_frame_interface(const MappedElf& module) {
    auto& python = frame_interface;
    look_up(module, "PyGC_Disable", python.stop_collector);
    look_up(module, "PyGC_Enable", python.start_collector);
    python.is_complete = look_up(module, "PyThreadState_GetFrame", python.innermost) &&
                         look_up(module, "PyFrame_GetBack", python.caller) &&
                         look_up(module, "PyFrame_GetCode", python.code) &&
                         look_up(module, "PyFrame_GetLineNumber", python.line) &&
                         look_up(module, "Py_DecRef", python.release);
}

void check_frames(Caller caller) {
    const Interpreter* interpreter = known_interpreter();
    if (interpreter == nullptr || !frame_interface.is_complete || in_allocator.is_checking) return;
    const uint64_t thread = interpreter->running_thread();
    if (thread == 0 || interpreter->is_initialized() == 0) return;

    // From 3.11, Python makes an object for each frame that is asked for. Those are not recorded, and must
    // not start a collection in the middle of the allocation that is being checked.
    in_allocator.is_checking = true;
    const bool was_collecting =
        frame_interface.stop_collector != nullptr && frame_interface.stop_collector() != 0;
    const Word digest = digest_of_frames(interpreter->layout, thread);
    if (was_collecting) frame_interface.start_collector();
    in_allocator.is_checking = false;

    if (const ReentrancyGuard guard; guard && guard->records_python())
        guard->ring.write(Kind::kPythonEvent, guard->stack_of(caller), ring::PythonEvent::kCheck, digest);
}

}  // namespace memreel::recorder::python
