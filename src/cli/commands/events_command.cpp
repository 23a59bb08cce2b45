#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_list.hpp"
#include "cli/text/format.hpp"
#include "cli/text/wording.hpp"

namespace memreel::cli {
namespace {

// The allocations that a batch of events ends are looked up together.
constexpr size_t kBatchEvents = 65536;

struct EventsArguments {
    TraceArgument trace;
    std::string at = "peak";
    uint64_t count = 20;
    bool backward = false;
    std::string heap;
    uint64_t frames = 1;
    std::vector<std::string> wrappers;
    bool json = false;
};

HeapId heap_of(const store::Trace& trace, const query::Event& event) {
    if (event.note) return event.note->heap;
    return trace.catalog()[(event.begun ? event.begun : event.ended)->site].heap;
}

std::string_view kind_of(const query::Event& event) {
    return query::name_of(event.kind, event.note ? event.note->kind : NoteKind{});
}

bool ends_many_blocks(NoteKind kind) {
    return kind == NoteKind::kHeapReset || kind == NoteKind::kHeapDestroy || kind == NoteKind::kCollection;
}

std::string text_of(const store::Trace& trace, const Note& note) {
    if (note.kind == NoteKind::kAnomaly) return std::string(describe_anomaly(note));
    const bool of_module = note.kind == NoteKind::kModuleLoad || note.kind == NoteKind::kModuleUnload;
    return of_module ? trace.frames().module_name(static_cast<ModuleId>(note.value)) : note.text;
}

Json as_json(const store::Trace& trace, const query::Event& event, const query::Stamp& origin) {
    Json json{{"event", event.stamp.event},
              {"seconds", trace.seconds(event.stamp.time)},
              {"thread", index_of(event.stamp.thread)},
              {"kind", kind_of(event)}};
    if (const HeapId heap = heap_of(trace, event); heap != HeapId::kNone)
        json["heap"] = trace.catalog().name_of(heap);
    if (!event.note) {
        const Block& block = event.begun ? *event.begun : *event.ended;
        json["address"] = format_address(block.address);
        json["size"] = block.size;
    } else if (ends_many_blocks(event.note->kind)) {
        json["ended_blocks"] = event.note->count;
        json["ended_bytes"] = event.note->size;
    } else {
        if (event.note->address != 0 || event.note->size != 0) {
            json["address"] = format_address(event.note->address);
            json["size"] = event.note->size;
        }
        if (const std::string text = text_of(trace, *event.note); !text.empty()) json["text"] = text;
    }
    json["stack"] = functions_of(trace, event.stack);
    if (event.ended) {
        json["allocated"] = {{"event", origin.event},
                             {"seconds", trace.seconds(origin.time)},
                             {"address", format_address(event.ended->address)},
                             {"size", event.ended->size},
                             {"stack", functions_of(trace, trace.catalog()[event.ended->site].stack)}};
    }
    return json;
}

std::string what_happened(const store::Trace& trace, const query::Event& event) {
    const auto place = [](uint64_t address, uint64_t size) {
        return fmt::format("{} at {}", format_bytes(size), format_address(address));
    };
    std::string what;
    const auto add = [&](const std::string& part) {
        what += (what.empty() || part.empty() ? "" : " ") + part;
    };
    if (!event.note) {
        if (event.ended) add(place(event.ended->address, event.ended->size));
        if (event.ended && event.begun) add("to");
        if (event.begun) add(place(event.begun->address, event.begun->size));
    } else if (const Note& note = *event.note; ends_many_blocks(note.kind)) {
        add(fmt::format("ends {} of {}", counted(note.count, "block"), format_bytes(note.size)));
    } else {
        add(printable(text_of(trace, note)));
        if (note.size != 0) add(place(note.address, note.size));
        if (note.size == 0 && note.address != 0) add("at " + format_address(note.address));
    }
    if (const HeapId heap = heap_of(trace, event); heap != HeapId::kNone) {
        add((what.empty() ? "" : "in ") + printable(trace.catalog().name_of(heap)));
    }
    return what;
}

void print_event(const store::Trace& trace, query::SiteNames& names, const query::Event& event,
                 const query::Stamp& origin, size_t frames) {
    const size_t number_width = std::to_string(trace.events()).size() + 1;
    const auto print_callers = [&](const std::string& line, StackId stack) {
        const std::vector<std::string> callers = describe_callers(trace, names.callers(stack, frames));
        print("{}{}\n", line, callers.empty() ? "" : " by " + styled(Style::kCyan, callers.front()));
        for (size_t i = 1; i < callers.size(); ++i)
            print("{:{}}  from {}\n", "", number_width + 29, callers[i]);
    };
    const Style style = event.begun ? Style::kGreen : event.ended ? Style::kRed : Style::kYellow;
    print_callers(fmt::format("{:>{}} {:12.6f}  {} {}", fmt::format("@{}", event.stamp.event), number_width,
                              trace.seconds(event.stamp.time), styled(style, pad(kind_of(event), 13)),
                              what_happened(trace, event)),
                  event.stack);
    if (!event.ended) return;
    const std::string age = format_seconds(trace.seconds(event.stamp.time - origin.time));
    print_callers(
        fmt::format("{:{}}{}", "", number_width + 29,
                    styled(Style::kDim, fmt::format("allocated at @{}, {} earlier", origin.event, age))),
        trace.catalog()[event.ended->site].stack);
}

std::vector<query::Event> next_batch(const store::Trace& trace, query::Cursor& cursor,
                                     const query::HeapSelection& heaps, bool backward, uint64_t count) {
    ProgressBar bar("Reading events");
    std::vector<query::Event> events;
    while (events.size() < std::min<uint64_t>(count, kBatchEvents)) {
        std::optional<query::Event> event = backward ? cursor.previous() : cursor.next();
        if (!event) break;
        const uint64_t number = event->stamp.event;
        if (number % kBatchEvents == 0)
            query::report_progress(std::ref(bar), backward ? trace.events() - number : number,
                                   trace.events());
        if (heaps.is_total() || heaps.contains(heap_of(trace, *event))) events.push_back(std::move(*event));
    }
    return events;
}

int run(const EventsArguments& options) {
    const OpenedTrace trace(options.trace);
    const query::HeapSelection heaps(trace, options.heap);
    query::Cursor cursor(trace, query::resolve_time(trace, options.at, heaps));
    query::SiteNames names(trace, options.wrappers);
    std::optional<JsonList> json;
    if (options.json) {
        json.emplace("events");
    } else {
        print("{}\n\n",
              styled(Style::kBold, fmt::format("Events {} {}", options.backward ? "back from" : "after",
                                               describe_moment(trace, options.at, cursor.moment()))));
    }

    uint64_t left = options.count;
    for (std::vector<query::Event> events;
         !(events = next_batch(trace, cursor, heaps, options.backward, left)).empty();) {
        left -= events.size();
        std::vector<Step> births;
        for (const query::Event& event : events) {
            if (event.ended) births.push_back(event.ended->birth);
        }
        const std::vector<query::Stamp> origins = query::stamps_of(trace, births);
        for (auto next_origin = origins.begin(); const query::Event& event : events) {
            const query::Stamp origin = event.ended ? *next_origin++ : query::Stamp{};
            json ? json->add(as_json(trace, event, origin))
                 : print_event(trace, names, event, origin, options.frames);
        }
    }

    if (json) {
        json->finish({{"stopped_at", cursor.moment().events}});
    } else {
        const char* direction = options.backward ? " --backward" : "";
        print("{}{}\n", left == options.count ? "" : "\n",
              styled(Style::kDim,
                     left == 0 ? fmt::format("Go on with --at @{}{}", cursor.moment().events, direction)
                     : options.backward ? "This is the start of the trace."
                                        : "This is the end of the trace."));
    }
    return kExitSuccess;
}

}  // namespace

Command events_command() {
    auto options = std::make_shared<EventsArguments>();
    return {
        .name = "events",
        .summary = "Step through events, forward or backward",
        .examples = {"memreel events app.reel --at mark:load", "memreel events app.reel --at end --backward"},
        .parameters =
            {
                options->trace.file(),
                option("--at", "T", fmt::format("Where to start: {}", kTimeForms), options->at),
                option("--count", "N", "How many events", options->count),
                flag("--backward", "Go back in time, starting with the event at T", options->backward),
                heap_option(options->heap),
                option("--frames", "N", "How much of each stack to show", options->frames),
                wrapper_option(options->wrappers),
                json_flag(options->json),
                options->trace.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
