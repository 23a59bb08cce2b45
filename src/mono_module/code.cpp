// Reports methods as they get code, and code as it is freed.

#include <atomic>

#include "mono_module/module.hpp"

namespace memreel::mono_module {
namespace {

std::atomic<bool> code_was_freed;
// Mono reports a method twice, as emitted and as ready. This saves describing it twice.
std::atomic<Method*> last_emitted;

// Another thread can run the code before code_ready() is called.
void code_emitted(void*, const void* code, uint64_t size, CodeBuffer kind, Method* method) {
    if (kind != CodeBuffer::kMethod) return;
    describe_method(method);
    send(ManagedEvent::kCodeEmitted, {word_of(method), word_of(code), size});
    last_emitted = method;
}

void code_ready(void*, Method* method, JitInfo* info) {
    Method* owner = mono.jit_info_get_method(info);
    Method* emitted = last_emitted.exchange(nullptr);
    if (owner != emitted) describe_method(owner);
    if (method != emitted && method != owner) describe_method(method);
    send(ManagedEvent::kCodeReady,
         {word_of(method), word_of(owner), word_of(mono.jit_info_get_code_start(info)),
          static_cast<Word>(mono.jit_info_get_code_size(info))});
}

void chunk_created(void*, const void* chunk, uintptr_t size) {
    // Stacks are forgotten when new code comes rather than when old code goes. Chunks are freed in bursts,
    // and each time every stack must be defined again.
    if (code_was_freed.exchange(false)) recorder.forget_stacks();
    send(ManagedEvent::kChunk, {word_of(chunk), size});
}

void chunk_destroyed(void*, const void* chunk) {
    send(ManagedEvent::kChunkFreed, {word_of(chunk)});
    code_was_freed = true;
}

}  // namespace

void follow_code(Profiler* profiler) {
    mono.profiler_set_jit_code_buffer_callback(profiler, code_emitted);
    mono.profiler_set_jit_done_callback(profiler, code_ready);
    mono.profiler_set_jit_chunk_created_callback(profiler, chunk_created);
    mono.profiler_set_jit_chunk_destroyed_callback(profiler, chunk_destroyed);
    mono.profiler_set_image_unloaded_callback(profiler, [](void*, Image*) { forget_descriptions(); });
}

}  // namespace memreel::mono_module
