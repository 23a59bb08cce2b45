// The recorder's side of the Mono module. Mono looks for a profiler among the loaded libraries first, so
// asking it for "memreel" leads here.

#include <dlfcn.h>
#include <link.h>

#include <climits>
#include <cstdlib>

#include "recorder/linking/linkage.hpp"
#include "recorder/linking/module_finder.hpp"
#include "recorder/linking/next.hpp"
#include "recorder/runtimes/mono_launch.hpp"
#include "recorder/session/sampling.hpp"
#include "ring/managed.hpp"

namespace memreel::recorder {
namespace {

using ring::ManagedEvent;

// Before glibc 2.34 these are in libdl, which the recorder does not bring with it. Mono does.
constinit Next<void*(const char*, int)> next_dlopen{"dlopen"};
constinit Next<void*(void*, const char*)> next_dlsym{"dlsym"};
constinit Next<char*()> next_dlerror{"dlerror"};

void* find_symbol(void* library, const char* name) {
    void* address = next_dlsym(library, name);
    // The program must not find an error that is not its own.
    if (address == nullptr) next_dlerror();
    return address;
}

void write_object(Word object, Word size, Word type) {
    if (skip_by_sampling(size)) return;
    const ReentrancyGuard guard;
    if (!guard) return;
    if (session.sampling()) local.gap = guard->draw_gap();
    guard->ring.write(Kind::kManagedObject, guard->stack_of(Caller::here()), object, size, type);
}

void write_event(ManagedEvent event, std::span<const Word> fields, std::span<const std::string_view> texts) {
    const ReentrancyGuard guard;
    if (!guard) return;
    const bool has_stack = event == ManagedEvent::kRuntime || event == ManagedEvent::kCollection;
    const uint32_t stack = has_stack ? guard->stack_of(Caller::here()) : 0;
    size_t count = 1 + fields.size();
    for (const std::string_view text : texts)
        count += ring::text_words(std::min(text.size(), ring::kMaxManagedTextBytes));
    Word* out = guard->ring.reserve(count);
    *out++ = static_cast<Word>(event);
    out = std::ranges::copy(fields, out).out;
    for (const std::string_view text : texts) {
        const size_t size = *out = std::min(text.size(), ring::kMaxManagedTextBytes);
        std::copy_n(text.data(), size, reinterpret_cast<char*>(out + 1));
        out += ring::text_words(size);
    }
    guard->ring.publish(Kind::kManagedEvent, stack, count);
}

void write_caveat(const char* text) {
    if (const ReentrancyGuard guard; guard) guard->ring.write_with_text(Kind::kCaveat, 0, {}, {text});
}

void forget_stacks() {
    if (session.epoch() != 0) session.forget_code();
}

bool is_wanted() {
    const ReentrancyGuard guard;
    const ring::Control* control = session.control();
    return guard && control != nullptr && control->options.mono;
}

const link_map* module_at(const void* address) {
    const std::optional<ModuleLocation> module = find_module(reinterpret_cast<uint64_t>(address));
    return module ? module->map : nullptr;
}

// The module is beside the recorder, which may have been preloaded through a link.
ring::StartModule* load_module() {
    std::array<char, PATH_MAX + sizeof ring::kModuleFile> path;
    if (realpath(module_at(&session)->l_name, path.data()) == nullptr) return nullptr;
    std::strcpy(std::strrchr(path.data(), '/') + 1, ring::kModuleFile);
    void* module = next_dlopen(path.data(), RTLD_NOW);
    return module == nullptr ? nullptr
                             : reinterpret_cast<ring::StartModule*>(find_symbol(module, ring::kModuleEntry));
}

std::atomic<bool> started;

// `library` is the loader's name for Mono, which is empty for the executable.
void start_module(const char* library, bool launched) {
    void* mono = next_dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    ring::StartModule* start = load_module();
    if (mono == nullptr || start == nullptr) {
        return write_caveat(
            "Managed code was not recorded: libmemreel-mono.so could not be loaded from the recorder's "
            "folder.");
    }
    session.trust_frame_pointers();
    start({write_object, write_event, write_caveat, forget_stacks, session.sampling(), find_symbol}, mono,
          launched);
}

// The module is started before main, because `mono` would load a profiler only after it has made its
// trampolines, whose code would then have no names.
[[gnu::constructor]] void start_in_mono() {
    if (!program_is_mono() || !is_wanted()) return;
    started = true;
    char** arguments = first_arguments();
    const MonoMode mode = mode_of(arguments);
    if (mode == MonoMode::kCompiler)
        return write_caveat(
            "Managed code was not recorded: that would change the code that mono --aot writes.");
    if (mode == MonoMode::kNeedsImages) {
        write_caveat("Stacks are incomplete in managed code: it is precompiled, without frame pointers.");
    } else {
        ignore_precompiled_images(arguments);
    }
    start_module("", true);
}

}  // namespace

extern "C" MEMREEL_EXPORT void mono_profiler_init_memreel(const char* /*options*/) {
    restore_mono_options();
    // The caller is Mono, whose symbols the host may have kept private.
    const link_map* caller = module_at(__builtin_return_address(0));
    if (caller != nullptr && is_wanted() && !started.exchange(true)) start_module(name_of(*caller), false);
}

}  // namespace memreel::recorder
