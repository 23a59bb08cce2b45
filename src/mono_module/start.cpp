// Sets Mono up for recording. It runs before Mono has compiled or allocated anything.

#include <array>
#include <cstdio>

#include "mono_module/module.hpp"

namespace memreel::mono_module {

constinit ring::ManagedRecorder recorder{};

namespace {

using ring::ManagedHeapSupport;

// The recorder follows frame pointers through generated code, and precompiled images have none.
void ask_for_frame_pointers(bool launched) {
    mono.parse_debug_option("disable_omit_fp");
    // `mono` sets its optimisations afresh, so the recorder tells it by other means.
    const char* option = "-O=-aot";
    if (!launched) mono.jit_parse_options(1, &option);
}

ManagedHeapSupport enable_allocations() {
    if (mono.profiler_enable_allocations() == 0) {
        recorder.caveat(
            "Managed objects, and methods compiled earlier, were not recorded: the host must call "
            "mono_profiler_load(\"memreel\") before mono_jit_init.");
        return ManagedHeapSupport::kNone;
    }
    if (mono.gc_max_generation() != 0) return ManagedHeapSupport::kFull;
    recorder.caveat(
        "This Mono's collector cannot report deaths, so a managed object counts as live until another takes "
        "its address. Run with SGen for an exact managed heap.");
    return ManagedHeapSupport::kAllocationsOnly;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void memreel_start_mono_module(
    const ring::ManagedRecorder& functions, void* library, bool launched) {
    recorder = functions;
    if (const char* missing = mono.look_up(library, functions.find_symbol)) {
        std::array<char, 200> text;
        std::snprintf(text.data(), text.size(), "Managed code was not recorded: this Mono lacks %s.",
                      missing);
        send(ManagedEvent::kRuntime, {0, 0, static_cast<Word>(ManagedHeapSupport::kNone), false});
        return recorder.caveat(text.data());
    }
    if (!mono.has_known_layouts) {
        recorder.caveat(
            "The generic arguments of managed methods were not recorded, so an exported AOT profile lacks "
            "them: only Mono 6 is known to keep them where memreel looks.");
    }
    Profiler* profiler = mono.profiler_create(nullptr);
    ask_for_frame_pointers(launched);
    const ManagedHeapSupport support = enable_allocations();
    send(ManagedEvent::kRuntime,
         {reinterpret_cast<Word>(mono.profiler_create), reinterpret_cast<Word>(enable_allocations),
          static_cast<Word>(support), recorder.is_sampled});
    follow_code(profiler);
    if (support != ManagedHeapSupport::kNone) follow_objects(profiler, support);
}

static_assert(std::is_same_v<decltype(memreel_start_mono_module), ring::StartModule>);

}  // namespace memreel::mono_module
