#include <algorithm>
#include <optional>
#include <string>

#include "query/timeline/instant.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

Json event_json(const Request& request, const query::Event& event) {
    const store::Trace& trace = request.trace();
    const std::optional<Block>& block = event.begun ? event.begun : event.ended;
    const bool failed = event.note && event.note->kind == NoteKind::kFailedAllocation;
    std::string text;
    if (block || failed) {
        const StackId stack = block ? trace.catalog()[block->site].stack : event.note->stack;
        text = brief(trace.frames()[request.site_names().allocation_site(stack).function]);
    } else if (event.note) {
        text = clipped(event.note->kind == NoteKind::kAnomaly ? describe_anomaly(*event.note)
                                                              : event.note->text);
    }
    return Json::object({{"kind", query::name_of(event.kind, event.note ? event.note->kind : NoteKind{})},
                         {"address", block ? address_json(block->address) : Json()},
                         {"size", block    ? Json(block->size)
                                  : failed ? Json(event.note->size)
                                           : Json()},
                         {"text", text}});
}

}  // namespace

// Where `at` is, or the mark next to it; the event that led there; and each heap's live bytes.
Json moment_route(const Request& request) {
    constexpr size_t kMaxHeaps = 20'000;
    query::InstantQuestion question{request.at(), request.heap()};
    const std::string move = request.choice("move", {"none", "next-mark", "previous-mark"});
    if (move == "next-mark") question.move = query::InstantQuestion::Move::kNextMark;
    if (move == "previous-mark") question.move = query::InstantQuestion::Move::kPreviousMark;

    query::Instant instant = query::instant_of(request.trace(), question);
    instant.heap_bytes.resize(std::min(instant.heap_bytes.size(), kMaxHeaps));
    return Json::object({{"at", moment_json(request.trace(), instant.at)},
                         {"seconds", request.trace().seconds(instant.time)},
                         {"last", instant.last_event ? event_json(request, *instant.last_event) : Json()},
                         {"total_bytes", instant.total_bytes},
                         {"heap_bytes", instant.heap_bytes},
                         {"resident_bytes", instant.resident_bytes}});
}

}  // namespace memreel::server
