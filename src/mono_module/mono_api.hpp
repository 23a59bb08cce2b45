#pragma once

// The functions of Mono that the module calls, looked up at run time.

#include <cstddef>
#include <cstdint>

namespace memreel::mono_module {

struct Assembly;
struct AssemblyName;
struct Class;
struct Domain;
struct Image;
struct JitInfo;
struct Method;
struct Object;
struct Profiler;
struct Signature;
struct Type;
struct VTable;

// Mono keeps these two layouts private. They are those of version 6.
struct GenericInstance {
    uint32_t id;
    uint32_t count : 22;

    Type* const* arguments() const { return reinterpret_cast<Type* const*>(this + 1); }
};
struct GenericContext {
    const GenericInstance* of_class;
    const GenericInstance* of_method;
};

enum class GcEvent : int { kEnd = 5, kBeforeWorldStarts = 8 };
enum class CodeBuffer : int { kMethod = 0 };

// An object's references are left out: the module has no use for them.
using HeapVisitor = int(Object* object, Class* klass, uintptr_t size);

template <class... Arguments>
using SetCallback = void(Profiler* handle, void (*callback)(void* state, Arguments...));

// Each is `mono_NAME`.
#define MEMREEL_MONO_FUNCTIONS(X)                                                                     \
    X(assembly_get_name, AssemblyName*(Assembly*))                                                    \
    X(assembly_name_get_name, const char*(AssemblyName*))                                             \
    X(class_from_mono_type, Class*(Type*))                                                            \
    X(class_get_context, const GenericContext*(Class*))                                               \
    X(class_get_image, Image*(Class*))                                                                \
    X(class_get_name, const char*(Class*))                                                            \
    X(class_get_namespace, const char*(Class*))                                                       \
    X(class_get_nesting_type, Class*(Class*))                                                         \
    X(class_get_type, Type*(Class*))                                                                  \
    X(free, void(void*))                                                                              \
    X(gc_get_generation, int(Object*))                                                                \
    X(gc_max_generation, int())                                                                       \
    X(gc_walk_heap, int(int, HeapVisitor*, void*))                                                    \
    X(get_runtime_build_info, char*())                                                                \
    X(image_get_assembly, Assembly*(Image*))                                                          \
    X(image_get_filename, const char*(Image*))                                                        \
    X(image_get_guid, const char*(Image*))                                                            \
    X(image_is_dynamic, int(Image*))                                                                  \
    X(jit_info_get_code_size, int(JitInfo*))                                                          \
    X(jit_info_get_code_start, void*(JitInfo*))                                                       \
    X(jit_info_get_method, Method*(JitInfo*))                                                         \
    X(jit_parse_options, void(int, const char**))                                                     \
    X(method_full_name, char*(Method*, int))                                                          \
    X(method_get_class, Class*(Method*))                                                              \
    X(method_get_context, const GenericContext*(Method*))                                             \
    X(method_get_name, const char*(Method*))                                                          \
    X(method_get_token, uint32_t(Method*))                                                            \
    X(method_signature, Signature*(Method*))                                                          \
    X(object_get_size, unsigned(Object*))                                                             \
    X(object_get_vtable, VTable*(Object*))                                                            \
    X(profiler_create, Profiler*(void*))                                                              \
    X(profiler_enable_allocations, int())                                                             \
    X(profiler_set_domain_unloaded_callback, SetCallback<Domain*>)                                    \
    X(profiler_set_domain_unloading_callback, SetCallback<Domain*>)                                   \
    X(profiler_set_gc_allocation_callback, SetCallback<Object*>)                                      \
    X(profiler_set_gc_event_callback, SetCallback<GcEvent, uint32_t>)                                 \
    X(profiler_set_gc_moves_callback, SetCallback<Object* const*, uint64_t>)                          \
    X(profiler_set_image_unloaded_callback, SetCallback<Image*>)                                      \
    X(profiler_set_jit_chunk_created_callback, SetCallback<const void*, uintptr_t>)                   \
    X(profiler_set_jit_chunk_destroyed_callback, SetCallback<const void*>)                            \
    X(profiler_set_jit_code_buffer_callback, SetCallback<const void*, uint64_t, CodeBuffer, Method*>) \
    X(profiler_set_jit_done_callback, SetCallback<Method*, JitInfo*>)                                 \
    X(signature_full_name, char*(Signature*))                                                         \
    X(signature_get_param_count, uint32_t(Signature*))                                                \
    X(type_get_name, char*(Type*))                                                                    \
    X(type_get_type, int(Type*))                                                                      \
    X(vtable_class, Class*(VTable*))

template <class Function>
using Pointer = Function*;

struct MonoApi {
#define MEMREEL_DECLARE(name, ...) Pointer<__VA_ARGS__> name;
    MEMREEL_MONO_FUNCTIONS(MEMREEL_DECLARE)
#undef MEMREEL_DECLARE
    Pointer<int(const char*)> parse_debug_option;
    bool has_known_layouts;

    // Returns the name of a function that this Mono lacks, or null.
    const char* look_up(void* library, void* (*find_symbol)(void*, const char*));
};

extern MonoApi mono;

}  // namespace memreel::mono_module
