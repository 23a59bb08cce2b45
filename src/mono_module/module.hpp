#pragma once

// What the parts of the Mono profiler module share.

#include <initializer_list>

#include "mono_module/mono_api.hpp"
#include "ring/managed.hpp"

namespace memreel::mono_module {

using ring::ManagedEvent;
using ring::Word;

extern ring::ManagedRecorder recorder;

inline Word word_of(const void* pointer) { return reinterpret_cast<Word>(pointer); }

inline void send(ManagedEvent event, std::initializer_list<Word> fields,
                 std::initializer_list<std::string_view> texts = {}) {
    recorder.event(event, fields, texts);
}

// metadata.cpp. These call Mono, which locks and allocates, so they must not run while the world is stopped.
void describe_class_once(Class* klass);
void describe_method(Method* method);
// The pointers that have been described may come to mean something else.
void forget_descriptions();

// code.cpp
void follow_code(Profiler* profiler);

// objects.cpp
void follow_objects(Profiler* profiler, ring::ManagedHeapSupport support);

}  // namespace memreel::mono_module
