// Reports objects, their moves, and which of them survive each collection: Mono has no event for a death.
//
// A thread may be suspended between an allocation and its record. Its stack then pins the object, so a
// record that comes after the collection's is still true.

#include <algorithm>
#include <array>
#include <atomic>
#include <csetjmp>
#include <utility>

#include "mono_module/module.hpp"

namespace memreel::mono_module {
namespace {

using ring::Survey;

constexpr int kNoCollection = -1;

// Only the thread that has stopped the world uses this.
struct {
    int generation = kNoCollection;  // the oldest that has been collected in this pause
    Survey survey{};
    std::array<Word, ring::kMaxManagedFields> words{};
    size_t count = 0;
    std::jmp_buf end_of_nursery{};
} pause;

// Unloading a domain frees its objects in a pause that has no collection.
std::atomic<int> domains_unloading;

Word tagged(Object* object) {
    return word_of(object) | (mono.gc_get_generation(object) == 0 ? ring::kYoung : 0);
}

void flush(ManagedEvent event) {
    if (pause.count != 0) recorder.event(event, {pause.words.data(), std::exchange(pause.count, 0)}, {});
}

void add(ManagedEvent event, Word word) {
    pause.words[pause.count++] = word;
    if (pause.count == pause.words.size()) flush(event);
}

void allocated(void*, Object* object) {
    Class* klass = mono.vtable_class(mono.object_get_vtable(object));
    describe_class_once(klass);
    recorder.object(tagged(object), mono.object_get_size(object), word_of(klass));
}

void moved(void*, Object* const* objects, uint64_t count) {
    for (uint64_t i = 0; i < count; ++i) add(ManagedEvent::kMoves, tagged(objects[i]));
    flush(ManagedEvent::kMoves);
}

int survived(Object* object, Class*, uintptr_t size) {
    // A call with size 0 only lists more references of the object before.
    if (size == 0) return 0;
    const Word word = tagged(object);
    if (pause.survey == Survey::kNursery && (word & ring::kYoung) == 0) std::longjmp(pause.end_of_nursery, 1);
    add(ManagedEvent::kSurvivors, word);
    return 0;
}

// A walk of the whole heap after each minor collection would make a large heap quadratic. Version 6 walks
// the nursery first, and holds neither lock nor memory, so the walk can be abandoned there.
void walk_heap(bool nursery_is_enough) {
    pause.survey = nursery_is_enough && mono.has_known_layouts ? Survey::kNursery : Survey::kWholeHeap;
    if (setjmp(pause.end_of_nursery) == 0 && mono.gc_walk_heap(0, survived, nullptr) != 0)
        pause.survey = Survey::kNowhere;
    flush(ManagedEvent::kSurvivors);
}

void collector_event(void*, GcEvent event, uint32_t generation) {
    if (event == GcEvent::kEnd) pause.generation = std::max(pause.generation, static_cast<int>(generation));
    if (event != GcEvent::kBeforeWorldStarts) return;
    int oldest = std::exchange(pause.generation, kNoCollection);
    if (domains_unloading != 0 && oldest == kNoCollection) oldest = mono.gc_max_generation();
    if (oldest == kNoCollection) return;
    walk_heap(oldest == 0);
    send(ManagedEvent::kCollection, {static_cast<Word>(oldest), static_cast<Word>(pause.survey)});
}

void blind_collector_event(void*, GcEvent event, uint32_t generation) {
    if (event == GcEvent::kEnd)
        send(ManagedEvent::kCollection, {generation, static_cast<Word>(Survey::kNowhere)});
}

}  // namespace

void follow_objects(Profiler* profiler, ring::ManagedHeapSupport support) {
    mono.profiler_set_gc_allocation_callback(profiler, allocated);
    if (support != ring::ManagedHeapSupport::kFull)
        return mono.profiler_set_gc_event_callback(profiler, blind_collector_event);
    mono.profiler_set_gc_event_callback(profiler, collector_event);
    mono.profiler_set_gc_moves_callback(profiler, moved);
    mono.profiler_set_domain_unloading_callback(profiler, [](void*, Domain*) { ++domains_unloading; });
    mono.profiler_set_domain_unloaded_callback(profiler, [](void*, Domain*) { --domains_unloading; });
}

}  // namespace memreel::mono_module
