#include "query/processes/comparable_heap.hpp"

#include <algorithm>

#include "query/processes/processes.hpp"

namespace memreel::query {
namespace {

bool has_python_heap(const store::Trace& trace) {
    return std::ranges::count(trace.catalog().heaps, HeapKind::kPython, &Heap::kind) != 0;
}

bool has_python_interpreter(const store::Trace& trace) {
    return std::ranges::any_of(trace.frames().modules(), [](const Module& module) {
        const std::string name = module.path.substr(module.path.rfind('/') + 1);
        return name.starts_with("python") || name.starts_with("libpython");
    });
}

bool holds_for_any_image(const store::Trace& first, bool with_children, bool (*test)(const store::Trace&)) {
    if (test(first)) return true;
    return with_children && std::ranges::any_of(descendants_of(first).images, [&](const ProcessImage& image) {
               // A forked child runs its parent's program.
               return image.process.start != StartKind::kFork && image.path != first.path() &&
                      test(store::Trace(image.path));
           });
}

}  // namespace

ComparableHeap comparable_heap(const store::Trace& before, const store::Trace& after,
                               const std::string& asked, bool with_children) {
    if (!asked.empty() && asked != "python") return {asked};
    const bool before_has_it = holds_for_any_image(before, with_children, has_python_heap);
    if (before_has_it == holds_for_any_image(after, with_children, has_python_heap)) return {asked};
    const store::Trace& lacking = before_has_it ? after : before;
    // For a program that ran no Python, the other's objects are a real difference.
    if (!holds_for_any_image(lacking, with_children, has_python_interpreter)) return {asked};
    if (!asked.empty())
        throw Error("the heap python cannot be compared: {} was recorded without Python's objects",
                    lacking.path());
    return {"malloc",
            "Only the heap malloc is compared, and its sites have other names, since one recording lacks "
            "Python's "
            "frames and the heap python",
            lacking.path()};
}

}  // namespace memreel::query
