#pragma once

// What the Mono module tells the collector, and the recorder's functions that it does so with.
// Assemblies, types and methods go by Mono's pointers, and each is described before its first use.
// A pointer that Mono reuses is described again.

#include <span>
#include <string_view>

#include "ring/record.hpp"

namespace memreel::ring {

// The first field of a Kind::kManagedEvent record.
enum class ManagedEvent : Word {
    kRuntime,      // an address in Mono, one in the module, ManagedHeapSupport, whether it is sampled
    kAssembly,     // image, whether it is dynamic; name, mvid, path
    kType,         // type, image, whether it is a class, count, generic arguments; name, full name
    kMethod,       // method, type, token, parameters, count, generic arguments; name, signature, full name
    kChunk,        // address, size: memory for generated code
    kChunkFreed,   // address
    kCodeEmitted,  // method, address, size: before any thread can run it
    kCodeReady,    // method, the method whose code it shares or itself, address, size
    kMoves,        // pairs of old and new object
    kSurvivors,    // objects
    kCollection,   // generation, Survey
};

enum class ManagedHeapSupport : Word { kNone, kAllocationsOnly, kFull };

// Where the kSurvivors since the last collection were looked for. Any other object there is dead.
enum class Survey : Word { kNowhere, kNursery, kWholeHeap };

// Set in the address of an object that is in the nursery.
inline constexpr Word kYoung = 1;
inline constexpr size_t kMaxManagedFields = 1024;
inline constexpr size_t kMaxManagedTextBytes = 32 << 10;
static_assert(kHeaderWords + 1 + kMaxManagedFields + 3 * text_words(kMaxManagedTextBytes) <= kMaxRecordWords);

// None of these takes a lock that a suspended thread can hold, so they work while the world is stopped.
struct ManagedRecorder {
    void (*object)(Word object, Word size, Word type);
    void (*event)(ManagedEvent event, std::span<const Word> fields, std::span<const std::string_view> texts);
    void (*caveat)(const char* text);
    // Addresses of code that was freed are about to mean other code.
    void (*forget_stacks)();
    // Whether `object` passes over most of them.
    bool is_sampled;
    // dlsym, which the module cannot import from every glibc. Only for use while it starts.
    void* (*find_symbol)(void* library, const char* name);
};

// The module's entry. `mono` is a handle for dlsym, and `launched` says that the program is `mono` itself.
using StartModule = void(const ManagedRecorder& recorder, void* mono, bool launched);
inline constexpr char kModuleEntry[] = "memreel_start_mono_module";
inline constexpr char kModuleFile[] = "libmemreel-mono.so";

}  // namespace memreel::ring
